//go:build !windows

package zone

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

const zoneFiles = "/usr/share/zoneinfo"

// systemZone reads TZ or else /etc/localtime, as the C library does.
func systemZone() string {
	name, isSet := os.LookupEnv("TZ")
	if !isSet {
		name = "/etc/localtime"
	}
	if name = strings.TrimPrefix(name, ":"); !filepath.IsAbs(name) {
		return name
	}
	target, _ := os.Readlink(name)
	if _, known, _ := strings.Cut(cmp.Or(target, name), "zoneinfo/"); isLoadable(known) && !isMountedOver(name, known) {
		return known
	}
	data, _ := os.ReadFile(name)
	return cmp.Or(nameOfCopy(data), ruleOf(data))
}

// isMountedOver reports whether a link's name says UTC while its file does not. A container
// that is given the host's /etc/localtime has it mounted over the file that its own link leads to.
func isMountedOver(path, name string) bool {
	data, err := os.ReadFile(path)
	return err == nil && strings.HasSuffix(name, "UTC") && !strings.HasPrefix(ruleOf(data), "UTC")
}

// nameOfCopy returns the name of the system's zone file that has this content, if any.
func nameOfCopy(data []byte) string {
	paths, _ := filepath.Glob(zoneFiles + "/[A-Z]*/*")
	deeper, _ := filepath.Glob(zoneFiles + "/America/*/*")
	for _, path := range append(paths, deeper...) {
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(data)) {
			continue
		}
		name := strings.TrimPrefix(path, zoneFiles+"/")
		if other, _ := os.ReadFile(path); bytes.Equal(other, data) && !isMountedOver(path, name) && isLoadable(name) {
			return name
		}
	}
	return ""
}

// ruleOf returns the last line of a TZif file, which is the zone's present rule.
func ruleOf(data []byte) string {
	rest, found := bytes.CutSuffix(data, []byte("\n"))
	if !found {
		return ""
	}
	return string(rest[bytes.LastIndexByte(rest, '\n')+1:])
}
