package v1

import "encoding/json"

// upgradeReading turns a source's stored reading, which is JSON with its dialect inside, into today's.
// The text is empty for pushes. One that cannot be read stays as it is, and so harms only its source.
//
// Every dialect of version 1 is still valid, but may be a misreading. It is marked as settled by no text, so the next
// ingest that reads the source sniffs it again. The source then goes on if the dialect holds, and is else counted afresh.
func upgradeReading(stored string) string {
	var reading map[string]json.RawMessage
	if json.Unmarshal([]byte(stored), &reading) != nil {
		return stored
	}
	delete(reading, "sampled")
	upgraded, _ := json.Marshal(reading) // it has just been read
	return string(upgraded)
}
