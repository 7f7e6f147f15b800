package xlsx

import (
	"encoding/xml"
	"fmt"
	"io"
	"path"
	"strings"

	"tally/internal/container/archive"
	"tally/internal/lex"
)

func (w *Workbook) has(part string) bool { return w.parts[strings.ToLower(part)] != nil }

func (w *Workbook) open(part string) (io.ReadCloser, error) {
	f := w.parts[strings.ToLower(part)]
	if f == nil {
		return nil, fmt.Errorf("the workbook is damaged: it has no part %s", lex.Quote(part))
	}
	return archive.OpenEntry(f)
}

// unmarshal reads one of the small parts, which describe the workbook.
func unmarshal[T any](w *Workbook, part string) (content T, err error) {
	const mostBytes = 64 << 20
	text, err := w.open(part)
	if err != nil {
		return content, err
	}
	defer text.Close()
	if err := xml.NewDecoder(io.LimitReader(text, mostBytes)).Decode(&content); err != nil {
		return content, fmt.Errorf("the workbook's part %s is damaged: %w", lex.Quote(part), err)
	}
	return content, nil
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

type relationships []relationship

func relationshipsPart(part string) string {
	dir, name := path.Split(part)
	return dir + "_rels/" + name + ".rels"
}

// relationships lists the parts that a part refers to, or for "" that the package does.
func (w *Workbook) relationships(part string) (relationships, error) {
	list, err := unmarshal[struct {
		All relationships `xml:"Relationship"`
	}](w, relationshipsPart(part))
	for i, r := range list.All {
		if !strings.HasPrefix(r.Target, "/") {
			r.Target = path.Join(path.Dir(part), r.Target)
		}
		list.All[i].Target = archive.CleanName(r.Target)
		list.All[i].Type = path.Base(r.Type) // the rest differs between the strict and the transitional standard
	}
	return list.All, err
}

func (all relationships) partOfType(kind string) string {
	for _, r := range all {
		if r.Type == kind {
			return r.Target
		}
	}
	return ""
}
