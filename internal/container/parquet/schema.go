package parquet

import (
	"slices"
	"strings"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"tally/internal/format/rows"
	"tally/internal/lex"
)

// A node is a field of the schema.
type node struct {
	*pq.Column
	element  *format.SchemaElement
	children []*node
	leaves   []*node // all below it, or itself
	// definition and repetition are the levels of a value that is present, and of a further one in the same list.
	definition, repetition byte
}

// newNode builds the tree below a column. The elements are the file's, depth first, from that column on.
func newNode(column *pq.Column, elements *[]format.SchemaElement, definition, repetition byte) *node {
	n := &node{Column: column, element: &(*elements)[0], definition: definition, repetition: repetition}
	*elements = (*elements)[1:]
	if column.Leaf() {
		n.leaves = []*node{n}
	}
	for _, c := range column.Columns() {
		child := newNode(c, elements, definition+byte(lex.One(!c.Required())), repetition+byte(lex.One(c.Repeated())))
		if len(child.leaves) > 0 {
			n.children = append(n.children, child)
			n.leaves = append(n.leaves, child.leaves...)
		}
	}
	return n
}

func (n *node) isConverted(kinds ...deprecated.ConvertedType) bool {
	return n.element.ConvertedType.Valid && slices.Contains(kinds, n.element.ConvertedType.V)
}

func (n *node) wrapsRepeated() bool { return len(n.children) == 1 && n.children[0].Repeated() }

func (n *node) isList() bool {
	_, is := n.element.LogicalType.Value.(*format.ListType)
	return (is || n.isConverted(deprecated.List)) && n.wrapsRepeated()
}

func (n *node) isMap() bool {
	_, is := n.element.LogicalType.Value.(*format.MapType)
	return (is || n.isConverted(deprecated.Map, deprecated.MapKeyValue)) && n.wrapsRepeated() && len(n.children[0].children) == 2
}

// listElement follows the specification's rules for lists from older writers, which have no level between the list and its elements.
func (n *node) listElement() *node {
	repeated := n.children[0]
	if len(repeated.children) != 1 || repeated.children[0].Repeated() || repeated.Name() == "array" || repeated.Name() == n.Name()+"_tuple" {
		return repeated
	}
	return repeated.children[0]
}

func (n *node) isFlat() bool { return n.Leaf() && n.repetition == 0 }

// A columnList is the columns that a job can name: those at the top, and then the members of structs by their paths.
type columnList struct {
	names []string
	nodes []*node
}

func (t *columnList) add(parent *node, prefix string) {
	for _, n := range parent.children {
		t.names = append(t.names, prefix+n.Name())
		t.nodes = append(t.nodes, n)
	}
	for _, n := range parent.children {
		if !n.Repeated() && !n.wrapsRepeated() {
			t.add(n, prefix+n.Name()+".")
		}
	}
}

// place returns the column of a field, or -1, and the name under which a JSON record has to hold it.
// A field may lead into a list or a map, as tags.0 does.
func (t *columnList) place(field string) (column int, member string) {
	if column = rows.Place(t.names, field); column >= 0 {
		return column, field
	}
	for end := len(field); end > 0; {
		end = max(0, strings.LastIndexAny(field[:end], ".["))
		if column = lex.IndexOfName(t.names, field[:end]); column >= 0 && !t.nodes[column].isFlat() {
			return column, field[:end]
		}
	}
	return -1, ""
}
