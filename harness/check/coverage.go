package check

// Coverage says on how many messages a guarantee could have been seen to break.
type Coverage struct {
	// Guarantee is "no-loss", or the text form of a [Promise].
	Guarantee string `json:"guarantee"`
	Messages  int    `json:"messages"`
}

// A coverageCounter counts the messages that a rule could judge.
type coverageCounter struct{ total, afterFault int }

func (c *coverageCounter) add(faulted bool) {
	c.total++
	if faulted {
		c.afterFault++
	}
}

// countChecked leaves out what preceded the first fault, which says nothing about recovery.
func (s *stream) countChecked(c coverageCounter) int {
	for range s.faults {
		return c.afterFault
	}
	return c.total
}

func (s *stream) listCoverage() []Coverage {
	terms := &s.run.terms
	coverage := []Coverage{{"no-loss", s.owed}}
	if terms.noDuplicates {
		coverage = append(coverage, Coverage{noDuplicates, s.confirmedAckCount})
	}
	if terms.noDuplicatesPerConnection {
		coverage = append(coverage, Coverage{noDuplicatesPerConnection, s.countChecked(s.checkedPerConnection)})
	}
	if terms.inOrder {
		count := 0
		for _, sub := range s.subs {
			count += s.countChecked(sub.order.checked)
		}
		coverage = append(coverage, Coverage{inOrder, count})
	}
	return coverage
}
