package check

// judgeRefusal reports a message that was seen although every attempt so far was
// refused or rolled back. It runs on both events, as either may be observed first.
func (s *stream) judgeRefusal(m *message) {
	if m.seen && m.copies == 0 && !m.staged {
		s.report(cause{class: RefusedDelivered, what: "arrived despite a refusal or rollback"}, m)
	}
}
