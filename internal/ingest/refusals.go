package ingest

import (
	"slices"

	"tally/internal/ledger"
	"tally/internal/source"
)

// Refuse reports an input that is not counted. A follower says so at once, and once.
func (s *Session) Refuse(name string, err error) { s.RefuseFile(name, ledger.Stamp{}, err) }

// RefuseFile is Refuse for a file that WithdrawRefusal can take back.
func (s *Session) RefuseFile(name string, stamp ledger.Stamp, err error) {
	for _, failure := range s.refusals[name] {
		if s.Follow && failure.stamp.Inode == stamp.Inode || failure.Err.Error() == err.Error() {
			return
		}
	}
	failure := &source.Failure{Name: name, Err: err}
	s.report.Refused = append(s.report.Refused, failure)
	s.refusals[name] = append(s.refusals[name], refusal{failure, stamp})
	if s.isLive {
		s.Log().Error().Msg(failure.Error())
	}
}

type refusal struct {
	*source.Failure
	stamp ledger.Stamp
}

// WithdrawRefusal takes back the refusal of a file that counts after all, under whatever name.
func (s *Session) WithdrawRefusal(stamp ledger.Stamp) {
	for name, refusals := range s.refusals {
		i := slices.IndexFunc(refusals, func(r refusal) bool { return r.stamp.SameInode(stamp) })
		if i >= 0 {
			s.report.Refused = slices.DeleteFunc(s.report.Refused, func(f *source.Failure) bool { return f == refusals[i].Failure })
			s.refusals[name] = slices.Delete(refusals, i, i+1)
		}
	}
}

// IsRefusingAll reports whether the run has refused an input, and has met no source.
func (s *Session) IsRefusingAll() bool {
	return len(s.report.Refused) > 0 && !slices.ContainsFunc(s.targets, func(t *target) bool { return len(t.report.met) > 0 })
}
