package v1

// upgradeReading turns a source's stored reading, which is JSON with its dialect inside, into today's.
// The text is empty for pushes. One that cannot be read stays as it is, and so harms only its source.
func upgradeReading(stored string) string { return stored }

// upgradeContext turns the format's context at the end of a counted range into today's.
func upgradeContext(stored int64) int64 { return stored }
