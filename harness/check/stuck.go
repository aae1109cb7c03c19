package check

// judgeStuck reports an unsettled message that a search found on some node. The
// drain must have ended but need not be complete: whatever strands messages is
// apt to strand the drain's markers too.
func (sub *subscription) judgeStuck(m *message, r *receipt) bool {
	s := sub.stream
	node, found := s.holders[m.slot]
	if !found || s.drain.endedAt == never || s.dueAfterDrain(m) {
		return false
	}
	what := "never arrived, and stayed on " + node
	if r.deliveries > 0 {
		what = "never came back, and stayed on " + node
	}
	s.reportMissing(cause{class: Stuck, sub: sub, node: node, what: what}, m)
	return true
}
