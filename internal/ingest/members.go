package ingest

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"tally/internal/container/chatexport"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/lex"
)

// skipOtherKinds drops the drafts of an archive's members that the job cannot read, such as pictures, and lists
// them in one note. If the job can read no member, one draft stays, and its error refuses the archive.
func skipOtherKinds(t *target, drafts []*draft) []*draft {
	others, hasRead := map[string][]*draft{}, map[string]bool{}
	var archives []string
	for _, d := range drafts {
		switch archive := archiveOf(d); {
		case archive == "":
		case d.Source != nil || !errors.Is(d.err, parse.ErrOtherKind):
			hasRead[archive] = true
		default:
			if others[archive] == nil {
				archives = append(archives, archive)
			}
			others[archive] = append(others[archive], d)
		}
	}
	isDropped := map[*draft]bool{}
	for _, archive := range archives {
		passed := others[archive]
		switch {
		case hasRead[archive]:
			t.report.note(archive, passedOver(archive, passed))
		case passed[0].Archive() == "":
			continue
		default:
			// A member that is text has more to say about the job than a picture has.
			shown := max(0, slices.IndexFunc(passed, func(d *draft) bool { return format.IsText(d.Start()) }))
			passed = slices.Delete(passed, shown, shown+1)
		}
		for _, d := range passed {
			isDropped[d] = true
		}
	}
	return slices.DeleteFunc(drafts, func(d *draft) bool { return isDropped[d] })
}

// archiveOf returns the archive that an input is a member of, or the folder of the Slack export that it may be part of, or "".
func archiveOf(d *draft) string {
	switch name := d.Input.Name; {
	case d.Archive() != "":
		return d.Archive()
	case d.IsChat() && chatexport.SlackUserLists(name) != nil:
		return filepath.Dir(filepath.Dir(name))
	case chatexport.IsSlackList(name) && d.err != nil:
		return filepath.Dir(name)
	}
	return ""
}

func passedOver(archive string, members []*draft) string {
	const listed = 5
	var names []string
	for _, d := range members[:min(len(members), listed)] {
		names = append(names, d.Input.Name[len(archive)+1:])
	}
	text := "passed over, since the job cannot read them: " + lex.List(names)
	if len(members) > listed {
		text += fmt.Sprintf(" and %d more", len(members)-listed)
	}
	return text
}
