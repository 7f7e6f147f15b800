package archive

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io/fs"
	"slices"
	"testing"
)

func TestZipNamesAndModes(t *testing.T) {
	const inCodePage = "\x8f.csv"
	unicode := append(binary.LittleEndian.AppendUint32([]byte("up\x0b\x00\x01"), crc32.ChecksumIEEE([]byte(inCodePage))), "П.csv"...)
	piped, link := &zip.FileHeader{Name: "-"}, &zip.FileHeader{Name: "link"}
	piped.SetMode(fs.ModeNamedPipe)
	link.SetMode(fs.ModeSymlink)
	var raw bytes.Buffer
	w := zip.NewWriter(&raw)
	for _, header := range []*zip.FileHeader{{Name: inCodePage}, {Name: inCodePage, Extra: unicode}, {Name: "folder/"}, piped, link} {
		if _, err := w.CreateHeader(header); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	files, err := OpenZip(bytes.NewReader(raw.Bytes()), int64(raw.Len()))
	var names []string
	for _, f := range files {
		names = append(names, f.Name)
	}
	if want := []string{"Å.csv", "П.csv", "-"}; !slices.Equal(names, want) || err != nil {
		t.Errorf("%q, %v; want %q", names, err, want)
	}
}
