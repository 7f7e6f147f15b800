package ingest

import (
	"fmt"
	"slices"
	"time"

	"tally/internal/container/chatexport"
	"tally/internal/format"
	"tally/internal/format/rows"
	"tally/internal/ledger"
)

// settleExport records which chat an input is an export of and what period it covers, if it tells.
func settleExport(t *target, d *verdict) error {
	chat := rows.ChatID(d.Start())
	if d.reading.Dialect.Format == "chat" {
		chat = chatexport.WhatsAppName(d.Input.Name)
	}
	if chat == "" || d.IsPiped() || d.found.Copy.End > 0 {
		return nil
	}
	parser, err := format.NewParser(t.plan, d.reading.Dialect)
	if err != nil {
		return err
	}
	text, err := d.Text(nil)
	if err != nil {
		return err
	}
	defer text.Close()
	first, last, err := parser.Period(text)
	if err == nil && first <= last {
		d.Export = ledger.Export{Chat: chat, First: first, Last: last}
	}
	return err
}

// refuseOverlaps refuses each export that would count again what another export of its chat has counted. Exports
// that start at the same message are one source already. These start at different ones, so no offset tells what is new.
func (v *survey) refuseOverlaps(c *catalog, verdicts []*verdict) {
	exports := slices.DeleteFunc(slices.Clone(verdicts), func(d *verdict) bool { return !d.counts() || d.Export.Chat == "" })
	if len(exports) == 0 || v.Add {
		return
	}
	var keys []string
	isAtHand, isLeaving := map[ledger.ID]bool{}, map[ledger.ID]bool{}
	for _, d := range exports {
		keys, isAtHand[d.ID] = append(keys, ledger.ChatKey(d.Export.Chat)), true
		if d.found.Replaces {
			isLeaving[d.found.Displaced.ID] = true
		}
	}
	counted := map[string][]ledger.Description{} // by chat
	for _, s := range c.lookUp(keys) {
		if !isLeaving[s.ID] {
			counted[s.Export.Chat] = append(counted[s.Export.Chat], s.Description)
		}
	}
	for _, d := range exports {
		others := counted[d.Export.Chat]
		for _, other := range others {
			switch {
			case d.former != nil, !d.Export.Overlaps(other.Export):
			case d.Source != nil && (d.Source.ID == other.ID || d.Source.Export.Overlaps(other.Export)): // by an earlier --add
			case isAtHand[other.ID]:
				d.err = overlapError(c.target, d, other, "leave one of them out")
			case v.Replace && !v.isLive:
				d.overlapped = append(d.overlapped, other.ID)
			default:
				d.err = overlapError(c.target, d, other, "give --replace to count this one in its place")
			}
		}
		if d.err == nil {
			counted[d.Export.Chat] = append(others, d.Description)
		}
	}
}

func overlapError(t *target, d *verdict, other ledger.Description, remedy string) error {
	at := func(unix int64) string { return time.Unix(unix, 0).In(t.plan.Calendar.Zone).Format(time.DateTime) }
	return fmt.Errorf("it is an export of the same chat as %s, and their messages from %s to %s would count twice: "+
		"export dates that do not overlap, or %s. If they share no message, give --add",
		other.Name(), at(max(d.Export.First, other.Export.First)), at(min(d.Export.Last, other.Export.Last)), remedy)
}
