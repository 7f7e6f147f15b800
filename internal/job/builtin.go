package job

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

//go:embed builtin.yaml
var builtinYAML []byte

// Builtins returns the jobs that need no definition.
var Builtins = sync.OnceValue(func() []Definition {
	all, err := ParseYAML(builtinYAML)
	if err != nil {
		panic(err)
	}
	return all
})

// Builtin returns the built-in job of that name.
func Builtin(name string) (Definition, bool) {
	i := slices.IndexFunc(Builtins(), func(d Definition) bool { return d.Name == name })
	if i < 0 {
		return Definition{}, false
	}
	return Builtins()[i], true
}

// IsReserved reports whether users are kept from defining a job with a built-in job's name. Only web is free, since so many would choose it.
func IsReserved(name string) bool { return name != "web" }

// BuiltinNames lists the built-in jobs for a message.
func BuiltinNames() string {
	var names []string
	for _, d := range Builtins() {
		names = append(names, d.Name)
	}
	return strings.Join(names, ", ")
}
