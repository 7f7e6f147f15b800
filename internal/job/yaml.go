package job

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"tally/internal/expr"
)

// A List is a YAML sequence, or one scalar with commas as in a flag.
type List []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (l *List) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = SplitList(node.Value)
		return nil
	}
	return node.Decode((*[]string)(l))
}

// SplitList cuts text at the commas between its items. An item may have double quotes around it, as in CSV.
func SplitList(text string) List {
	if text == "" {
		return nil
	}
	items := expr.Split(text)
	for i, item := range items {
		if inner, isQuoted := expr.CutQuotes(strings.TrimSpace(item)); isQuoted {
			items[i] = inner
		}
	}
	return items
}

// Lines is a YAML sequence, or one scalar taken whole.
type Lines []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (l *Lines) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = Lines{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

// ParseYAML reads documents that each hold a definition or a list of them.
func ParseYAML(text []byte) (all []Definition, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		nodes := document.Content
		if len(nodes) == 0 || nodes[0].Tag == "!!null" {
			continue
		} else if nodes[0].Kind == yaml.SequenceNode {
			nodes = nodes[0].Content
		}
		for _, node := range nodes {
			d, err := decodeDefinition(node)
			if err != nil {
				return nil, err
			}
			all = append(all, d)
		}
	}
}

func decodeDefinition(node *yaml.Node) (d Definition, err error) {
	if node.Kind != yaml.MappingNode {
		return d, fmt.Errorf("line %d: a job is fields such as `name: sales` and `key: [country]`", node.Line)
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if name := pair[0]; name.Value != "<<" && !slices.Contains(fieldNames(), name.Value) {
			return d, fmt.Errorf("line %d: a job has no field %q; its fields are %s", name.Line, name.Value, strings.Join(fieldNames(), ", "))
		}
	}
	if err = node.Decode(&d); err == nil && d.Name == "" {
		err = fmt.Errorf("line %d: the job needs a name", node.Line)
	}
	return d, err
}

// fieldNames returns the name that each of a Definition's fields has in YAML and as a flag.
func fieldNames() (names []string) {
	for field := range reflect.TypeFor[Definition]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		names = append(names, name)
	}
	return names
}
