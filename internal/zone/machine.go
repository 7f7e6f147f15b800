package zone

import (
	"strings"
	"time"
)

// Machine returns a name for this machine's zone that Load accepts. Only if
// the zone's rules cannot be found is that its present offset.
func Machine() string {
	if name := systemZone(); isLoadable(name) {
		return name
	}
	return strings.Replace(time.Now().Format("Z07:00"), "Z", "UTC", 1)
}

func isLoadable(name string) bool {
	_, err := Load(name)
	return err == nil && name != ""
}
