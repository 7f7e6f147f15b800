package segment

func (s *Segment) HasSubtotals() bool { return s.subtotals != nil }
