package web

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"tally/internal/input/push"
	"tally/internal/job"
	"tally/internal/query"
	"tally/internal/testbed"
)

// A description is as much of OpenAPI as ours uses.
type description struct {
	Paths      map[string]struct{ Get, Post *operation }
	Components struct {
		Parameters map[string]parameter
		Responses  map[string]described
		Schemas    map[string]*schema
	}
}

type operation struct {
	Parameters []parameter
	Responses  map[string]described
}

type parameter struct {
	Ref      string `yaml:"$ref"`
	Name, In string
	Schema   schema
}

type described struct {
	Ref     string `yaml:"$ref"`
	Content map[string]struct{ Schema *schema }
}

type schema struct {
	Ref                  string `yaml:"$ref"`
	Type                 job.List
	Required             []string
	Properties           map[string]*schema
	AdditionalProperties *schema `yaml:"additionalProperties"`
	Items                *schema
	Maximum              int
	MaxLength            int `yaml:"maxLength"`
}

func readDescription(t *testing.T) (d *description, operations map[string]*operation) {
	t.Helper()
	testbed.Check(t, yaml.Unmarshal(openAPI, &d))
	operations = map[string]*operation{}
	for name, methods := range d.Paths {
		operations["GET "+name], operations["POST "+name] = methods.Get, methods.Post
	}
	maps.DeleteFunc(operations, func(_ string, o *operation) bool { return o == nil })
	return d, operations
}

func TestOpenAPIHasEveryRouteAndParameter(t *testing.T) {
	d, operations := readDescription(t)
	routes := slices.Concat(newQueries(t.Context(), Config{}, query.New(nil)).routes, newPushes(Config{}, query.New(nil), nil).routes, []string{"GET /metrics", "GET /healthz"})
	if slices.Sort(routes); !slices.Equal(routes, slices.Sorted(maps.Keys(operations))) {
		t.Fatalf("the routes are %q, and described are %q", routes, slices.Sorted(maps.Keys(operations)))
	}
	for _, e := range endpoints() {
		var names []string
		for _, p := range operations["GET "+e.path].Parameters {
			if p = d.Components.Parameters[path.Base(p.Ref)]; p.In == "query" {
				names = append(names, p.Name)
			}
		}
		if takes := slices.Sorted(slices.Values(e.parameterNames())); !slices.Equal(takes, slices.Sorted(slices.Values(names))) {
			t.Errorf("%s takes %q, and described are %q", e.path, takes, names)
		}
	}
	if d.Components.Parameters["n"].Schema.Maximum != mostRows || operations[pushRoute].Parameters[1].Schema.MaxLength != push.MaxKey {
		t.Error("the limit of n or of the Idempotency-Key is not the described one")
	}
}

func TestAnswersFitTheirSchemas(t *testing.T) {
	d, operations := readDescription(t)
	s := newSite(t, testConfig(), sales)
	check := func(r response, described described) {
		if described.Ref != "" {
			described = d.Components.Responses[path.Base(described.Ref)]
		}
		var document yaml.Node // which tells integers from other numbers
		testbed.Check(t, yaml.Unmarshal([]byte(r.body), &document))
		for _, misfit := range d.misfits(described.Content[r.header.Get("Content-Type")].Schema, document.Content[0], "answer") {
			t.Errorf("%s: %s", r.what, misfit)
		}
	}
	check(s.push("sales", salesLines).expect(http.StatusOK), operations[pushRoute].Responses["200"])
	for _, e := range endpoints() {
		url, responses := strings.Replace(e.path, "{job}", "sales", 1)+"?", operations["GET "+e.path].Responses
		if slices.Contains(e.parameterNames(), "since") {
			url += "since=2026-03-02&"
		}
		if slices.Contains(e.parameterNames(), "key") {
			url += "key=Peru,tea&key=No,thing"
		}
		check(s.get(url).expect(http.StatusOK), responses["200"])
		check(s.get(url+"&colour=red").expect(http.StatusBadRequest), responses["default"])
	}
}

var jsonTypes = map[string][]string{
	"!!map": {"object"}, "!!seq": {"array"}, "!!str": {"string"}, "!!bool": {"boolean"}, "!!null": {"null"},
	"!!int": {"integer", "number"}, "!!float": {"number"},
}

// misfits is stricter than a validator: a member that is not described is one too.
func (d *description) misfits(s *schema, value *yaml.Node, at string) (found []string) {
	if s != nil && s.Ref != "" {
		s = d.Components.Schemas[path.Base(s.Ref)]
	}
	if s == nil {
		return []string{at + " is not described"}
	}
	if !slices.ContainsFunc(jsonTypes[value.ShortTag()], func(kind string) bool { return slices.Contains(s.Type, kind) }) {
		return []string{fmt.Sprintf("%s is %s, not %s", at, value.ShortTag(), s.Type)}
	}
	if value.Kind == yaml.SequenceNode {
		for _, item := range value.Content {
			found = append(found, d.misfits(s.Items, item, at+"[]")...)
		}
		return found
	}
	absent := slices.Clone(s.Required)
	for member := range slices.Chunk(value.Content, 2) {
		name := member[0].Value
		property, isNamed := s.Properties[name]
		if !isNamed {
			property = s.AdditionalProperties
		}
		found = append(found, d.misfits(property, member[1], at+"."+name)...)
		absent = slices.DeleteFunc(absent, func(required string) bool { return required == name })
	}
	if len(absent) > 0 {
		found = append(found, fmt.Sprintf("%s lacks %s", at, absent))
	}
	return found
}
