package identity

import (
	"path/filepath"
	"slices"

	"tally/internal/ledger"
)

// keptNames bounds a source's names, which daily rotation would add to for ever.
const keptNames = 8

// Record notes in a description where its source is now, so that the next look finds it.
func (v *Verdict) Record(d *ledger.Description, host string) {
	d.Host, d.Copy = host, v.Copy
	if v.Copy.End == 0 && !d.Head.Extends(v.Head) {
		d.Head = v.Head
	}
	if v.IsPiped {
		if v.Source == nil {
			d.Kind, d.Names = ledger.Named, []string{v.Name}
		}
		return
	}
	d.Kind, d.Gone = ledger.File, false
	d.Stamp, d.Born = v.Stamp, v.Born
	d.History = max(d.History, v.history)
	d.Target = ""
	if v.Path != v.Name {
		d.Target = v.Path
	}
	if d.Name() == v.Name {
		return
	}
	d.Names = append(slices.Clone(d.Names), v.Name)
	if len(d.Names) == 1 && v.log != d.File() {
		d.Log = v.log
	}
	// The first name stays, and so do those that --source gave.
	if i := slices.IndexFunc(d.Names[1:], filepath.IsAbs); len(d.Names) > keptNames && i < len(d.Names)-2 {
		d.Names = slices.Delete(d.Names, i+1, i+2)
	}
}
