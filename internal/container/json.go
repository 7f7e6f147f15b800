package container

import (
	"bufio"
	"io"
	"path/filepath"
	"strings"

	"tally/internal/container/jsondoc"
	"tally/internal/job"
	"tally/internal/lex"
)

// openDocument returns nil for a text that is no JSON document, as JSON lines are not.
func openDocument(f File, r Request) (*Table, error) {
	t := &Table{Note: "read as a JSON document", Extension: ".jsonl", Format: r.Format}
	if r.Records != "" {
		if !jsondoc.StartsObjects(f.Head) {
			return nil, nil
		}
		t.decode = f.decoderOf(func(out *bufio.Writer, text io.Reader) error { return jsondoc.Decode(out, text, r.Records) })
		return t, nil
	}
	path, err := findRecords(f, r)
	if path == "" {
		return nil, err
	}
	if path != jsondoc.Top {
		t.Note += ", with its records in " + lex.Quote(path) + " (--records)"
	}
	t.decode = f.decoderOf(func(out *bufio.Writer, text io.Reader) error { return jsondoc.DecodeOnly(out, text, path) })
	return t, nil
}

func findRecords(f File, r Request) (path string, _ error) {
	extension := strings.ToLower(filepath.Ext(f.Name))
	return jsondoc.Search{
		Head:         f.Head,
		Text:         func() (io.ReadCloser, error) { return f.Text(nil) },
		Keys:         keyFields(r.Plan),
		ExpectsLines: r.IsLive || r.Plan.Format == "jsonl" || extension == ".jsonl" || extension == ".ndjson",
	}.Find()
}

func (f File) withoutComments() File {
	bare := f
	bare.Head = jsondoc.BlankComments(f.Head)
	bare.Text = func(progress func(int64)) (io.ReadCloser, error) {
		text, err := f.Text(progress)
		if err != nil {
			return nil, err
		}
		return jsondoc.WithoutComments(text), nil
	}
	return bare
}

func keyFields(plan *job.Plan) (names []string) {
	for _, field := range plan.KeyFields {
		names = append(names, plan.Fields[field])
	}
	return names
}
