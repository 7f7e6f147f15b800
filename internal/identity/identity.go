// Package identity tells which of the ledger's sources each file is. It is
// pure: [Identify] depends only on what the ledger knows and on one look at the
// directories, and serves a replay and a follower alike.
//
// A file holds a source if it has all of the source's counted bytes. A source
// is in one file at most, and goes to the first of these that holds it:
//
//  1. its own file, by inode and time of birth;
//  2. a file to which rotation or compression would have taken it;
//  3. the file at its name, or else any other, unless the source is too short to tell by its content;
//  4. a rotated file that repeats its start: a copy made before the last lines came.
//
// Of the files that are left,
//
//  5. an archive or rotated copy of a file that is still there is passed over;
//  6. one that so far repeats a source waits, and is refused if it stays so;
//  7. any other is a new source.
//
// Exports of a chat come before all but the first rule: the longest has the chat's source.
//
// A source that no file holds is gone once its name has other content.
//
// gather.go collects the files and sources of a view. The rules are in claim.go (1 to 4), repeat.go (5 and 6),
// chat.go and succession.go (names whose source is gone, or was trimmed). What they go by is in evidence.go.
package identity

import (
	"slices"
	"time"

	"tally/internal/ledger"
)

// A File is a file, or the start of a named pipe, as one look found it.
type File struct {
	// Name is what the user calls it. Path is the same, or the target if that is a link.
	Name, Path string
	Stamp      ledger.Stamp
	Born       int64
	Head       ledger.Head
	// Idle is the time since it last changed, and Age the time since it was made.
	Idle, Age    time.Duration
	IsCompressed bool
	IsPiped      bool
	// IsChat says that the file is an export whose first two lines tell which chat it is.
	IsChat bool
	Text
}

// A Text is a file's decoded content, which costs a read to ask about. It keeps any failure for whoever made it.
type Text interface {
	// Length returns -1 for an archive that is cut short.
	Length() int64
	// Whole returns all of the text as one range.
	Whole() ledger.Range
	// HasRanges reports whether the text has the checksum of each range.
	HasRanges(ledger.Ranges) bool
	// HasOnlyGrown reports whether a follower has read a source from this very file, and knows it to be there still.
	HasOnlyGrown(ledger.ID) bool
	// EndingOf returns what a follower knows of the end of a source whose name the text has taken.
	EndingOf(*ledger.Source) Ending
	// OffsetAfter returns where some bytes first end in the text, or 0 if it lacks them.
	OffsetAfter([]byte) int64
}

// A Disk is one look at the directories. It gives the same answer each time.
type Disk interface {
	// List returns the paths in a directory that start with a prefix, in order.
	List(prefix string) []string
	// File returns nil unless a readable file has the path.
	File(path string) *File
}

// A Lookup returns one job's sources that have any of some index keys. It may return others too.
type Lookup func(keys []string) []ledger.Source

// Rules are what a run knows besides the ledger and the files.
type Rules struct {
	// Host is this machine. Paths on other machines conflict with none of ours.
	Host string
	// Add and Replace are the user's answers to a refusal.
	Add, Replace bool
	// Follow says that there will be another look, and nobody to ask. So a file
	// can wait, and what may be rotation is taken for it.
	Follow bool
	// Continues is the source that the user says the one file goes on from.
	Continues *ledger.Source
	// Deleted lists the sources whose file a follower saw deleted, and not written over.
	Deleted []ledger.ID
	// IsTable, if not nil, reports whether a source is all rows of data, unlike a log, which may start each generation with a banner.
	IsTable func(*ledger.Source) bool
}

// An Ending is the last bytes of a source that its successor may have.
type Ending struct {
	Text []byte
	// IsJustLost says that the source's file was truncated a moment ago, so what it holds now may be half of a copy.
	IsJustLost bool
}

// An Outcome is what becomes of a file.
type Outcome uint8

// The outcomes.
const (
	// Counts is a file to count: the rest of its source, or all of it if it has none.
	Counts Outcome = iota
	// IsCopy is a file whose lines count under another name.
	IsCopy
	// Waits is a file that has not shown yet what it is.
	Waits
	// IsRefused is a file of which only the user can tell what it is.
	IsRefused
)

// A Verdict says what a file is.
type Verdict struct {
	*File
	Outcome Outcome
	// Source is the source that the file continues, or nil.
	Source *ledger.Source
	// Copy is all of the file, if that is shorter than what was counted of its source.
	Copy ledger.Range
	// From, unless it is 0, is the offset up to which the file has lines that Displaced counts.
	From int64
	// IsSuccessor says that the file is a later generation of a log that the job knows.
	IsSuccessor bool

	// Displaced is the source that the file's name used to hold, and that is now
	// nowhere. It is to be forgotten if Replaces is set, and otherwise marked as gone.
	Displaced *ledger.Source
	Replaces  bool

	// Reason says why a file does not count. That may change when the file does, when
	// the one at the path Repeats does, or, if Recheck is not zero, after that long.
	Reason  string
	Repeats string
	Recheck time.Duration

	history int64  // see ledger.Description.History
	log     string // see ledger.Description.Log
}

// Identify returns a verdict for each of the named files, in their order, and
// then for each generation of theirs that it finds beside them. Two names of one file get one.
func Identify(named []*File, disk Disk, lookup Lookup, rules Rules) []*Verdict {
	v := newView(disk, lookup, rules, len(named))
	v.gather(named) // with rule 1
	v.matchChats()

	v.hasFreeSource = slices.ContainsFunc(v.sources, (*source).isFree)
	v.eachUndecided(v.passOverArchive) // rule 5 ahead of its turn, so that no source goes to an archive whose original is there
	v.match(v.isRotationOf)            // rule 2
	v.eachUndecided(v.claimByContent)  // rule 3
	v.match(v.isShorterCopyOf)         // rule 4
	v.eachUndecided(v.passOverCopy)    // rule 5
	v.eachUnproven(v.holdBackRepeat)   // rule 6

	verdicts := make([]*Verdict, 0, len(named))
	for _, f := range v.files {
		if f.isNamed || v.isGenerationBeside(f) {
			v.settleName(f)
			verdicts = append(verdicts, &f.Verdict)
		}
	}
	return verdicts
}
