package zone

import "github.com/thlib/go-timezone-local/tzlocal"

func systemZone() string {
	name, _ := tzlocal.LocalTZ() // it is empty on failure
	return name
}
