package check

// judgeChecksum compares what arrived with what was sent, on every delivery: a
// message can be sound in memory and damaged when it is read back from disk.
func (s *stream) judgeChecksum(m *message, sum uint32) {
	switch {
	case m.sum == 0 || sum == 0:
		s.blind.unsummed++
	case m.sum != sum:
		s.report(cause{class: Corrupt, what: "arrived changed"}, m)
	}
}
