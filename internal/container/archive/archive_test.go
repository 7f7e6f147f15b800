package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

var entries = [][2]string{{"./logs/a.csv", "one"}, {"../../a.csv", "two"}, {"/a.csv", "three"}, {"logs/a.csv", "four"}}

func contents(members []Member) (listing string) {
	for _, m := range members {
		r, err := m.Open()
		var text []byte
		if err == nil {
			text, err = io.ReadAll(r)
		}
		listing += fmt.Sprintf("%s=%s;", m.Name, text)
		if err != nil {
			return m.Name + ": " + err.Error()
		}
	}
	return listing
}

func zipListing(raw []byte) string {
	files, err := OpenZip(bytes.NewReader(raw), int64(len(raw)))
	if err != nil {
		return err.Error()
	}
	return contents(ZipMembers(files))
}

func TestZip(t *testing.T) {
	var raw bytes.Buffer
	z := zip.NewWriter(&raw)
	_, _ = z.Create("logs/")
	for _, entry := range entries {
		w, _ := z.CreateHeader(&zip.FileHeader{Name: entry[0]})
		_, _ = io.WriteString(w, entry[1])
	}
	if err := z.Close(); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		raw  []byte
		want string
	}{
		{raw.Bytes(), "logs/a.csv=one;a.csv=two;a (2).csv=three;logs/a (2).csv=four;"},
		{bytes.Replace(raw.Bytes(), []byte("two"), []byte("owt"), 1), "a.csv: it is damaged (zip: checksum error)"},
		{raw.Bytes()[:raw.Len()-30], errNoDirectory.Error()},
	} {
		if got := zipListing(c.raw); got != c.want {
			t.Errorf("%q, want %q", got, c.want)
		}
	}
}

func TestZipIsRefusedByTheSizeThatItDeclares(t *testing.T) {
	var raw bytes.Buffer
	z := zip.NewWriter(&raw)
	_, err := z.CreateRaw(&zip.FileHeader{Name: "huge.txt", Method: zip.Deflate, UncompressedSize64: smallSize + 1})
	if err := errors.Join(err, z.Close()); err != nil {
		t.Fatal(err)
	}
	if got, want := zipListing(raw.Bytes()), `member "huge.txt": `+ErrRatio.Error(); got != want {
		t.Errorf("%q, want %q", got, want)
	}
}

func TestTar(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var raw bytes.Buffer
	w := tar.NewWriter(&raw)
	_ = w.WriteHeader(&tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "a.csv"})
	for _, entry := range entries {
		_ = w.WriteHeader(&tar.Header{Name: entry[0], Size: int64(len(entry[1]))})
		_, _ = io.WriteString(w, entry[1])
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	whole := raw.Len()
	_ = w.WriteHeader(&tar.Header{Name: "huge.txt", Size: 1 << 32})
	if !IsTar(raw.Bytes()) || IsTar(append([]byte("L"), raw.Bytes()[1:]...)) {
		t.Error("a header is not told by its checksum")
	}
	for size, want := range map[int]string{
		whole:       "logs/a.csv=four;a.csv=two;a (2).csv=three;",
		whole - 510: `member "logs/a.csv": the tar file ends within it`,
		whole + 100: `the tar file is cut short or damaged after its member "logs/a.csv"`,
		raw.Len():   `member "huge.txt": ` + ErrRatio.Error(),
	} {
		for _, stream := range []io.Reader{bytes.NewBuffer(raw.Bytes()[:size]), io.NewSectionReader(bytes.NewReader(raw.Bytes()), 0, int64(size))} {
			var scratch Scratch
			members, err := TarMembers(stream, int64(size), &scratch)
			got := contents(members)
			if err != nil {
				got = err.Error()
			}
			if !strings.HasPrefix(got, want) {
				t.Errorf("%d bytes of a %T: %q, want %q", size, stream, got, want)
			}
		}
	}
}
