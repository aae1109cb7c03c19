package check

import (
	"cmp"
	"fmt"
)

// blindSpots counts what the rules had to leave unjudged.
type blindSpots struct {
	missing         int // unaccounted for after an incomplete drain
	notYetDue       int // scheduled for after the drain
	unanswered      int // acknowledged, with no reply
	unsummed        int // deliveries with no checksum to compare
	unordered       int // late, or unjudged, because an earlier connection may have held them
	liveConnections int // that ended early, taking their debts with them
}

// doubts lists why the stream cannot pass even if it shows no anomaly.
func (s *stream) doubts() []string {
	var doubts []string
	doubtIf := func(doubtful bool, doubt string) {
		if doubtful {
			doubts = append(doubts, doubt)
		}
	}
	terms := &s.run.terms
	unaccounted := ""
	if s.blind.missing > 0 {
		unaccounted = fmt.Sprintf(", with %s unaccounted for", plural(s.blind.missing, "message"))
	}
	doubtIf(!s.drain.complete, fmt.Sprintf("the drain was incomplete%s: %s", unaccounted, cmp.Or(s.drain.failure, "it never began")))
	doubtIf(s.counts.Confirmed == 0, "no send was confirmed")
	doubtIf(s.counts.Confirmed > 0 && s.owed == 0, "no confirmed message was owed to any subscription")
	doubtIf(s.blind.notYetDue > 0, "the drain did not wait for "+plural(s.blind.notYetDue, "scheduled message"))
	doubtIf(terms.maxLateness != never && len(s.schedules) == 0, "on-time was promised, but no message was scheduled")
	doubtIf(terms.noDuplicates && s.confirmedAckCount == 0 && s.blind.unanswered > 0,
		"no-duplicates was promised, but no acknowledgement got a reply; this broker and protocol can show only "+noDuplicatesPerConnection)
	doubtIf(terms.noDuplicatesPerConnection && s.countChecked(s.checkedPerConnection) == 0 && s.counts.Delivered > 0,
		noDuplicatesPerConnection+" was promised, but no message was consumed after a fault had ended")
	for _, sub := range s.subs {
		doubtIf(terms.inOrder && sub.order.contested, "in-order was promised, but consumers competed"+sub.suffix())
		doubtIf(terms.inOrder && !sub.order.contested && s.countChecked(sub.order.checked) == 0 && sub.delivered > 0,
			"in-order was promised, but no delivery after a fault could be checked: each was scheduled, or followed a reconnect with an unknown prefetch"+sub.suffix())
		doubtIf(sub.durable && sub.owedFrom == never, fmt.Sprintf("subscription %q was never confirmed", sub.name))
	}
	faults := 0
	for f := range s.faults {
		faults++
		doubtIf(!f.tookEffect, fmt.Sprintf("%v did not take effect: %s", f, cmp.Or(f.failure, "nothing shows that it did")))
		doubtIf(f.tookEffect && !s.exposures.at(f.number).overlapped, fmt.Sprintf("no traffic overlapped %v", f))
	}
	doubtIf(faults == 0 && !terms.noFaults, "no fault struck while the stream ran; for a control run, promise no-faults")
	return doubts
}

// notJudged lists the limits of the verdict that do not stand in the way of a pass.
func (s *stream) notJudged() []string {
	var notes []string
	note := func(n int, format, noun string) {
		if n > 0 {
			notes = append(notes, fmt.Sprintf(format, plural(n, noun)))
		}
	}
	note(s.blind.unanswered, "duplicate after a reconnect, for %s whose acknowledgement got no reply", "message")
	note(s.blind.unsummed, "corrupt, for %s with no checksum", "arrival")
	note(s.blind.unordered, "reordered, for %s that an earlier connection to a live node may have held", "message")
	note(s.blind.liveConnections, "lost, for %s of a live subscriber that ended before the drain did", "connection")
	if s.run.terms.inOrder {
		note(len(s.schedules), "reordered, for %s", "scheduled message")
	}
	if s.run.terms.maxLateness == never {
		note(len(s.schedules), "late, for %s, since on-time was not promised", "scheduled message")
	}
	note(s.run.unprobedNodes(), "split-brain, for %s that no probe stream watched", "exclusive node")
	return notes
}
