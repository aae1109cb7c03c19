package traffic

import "time"

func (l *ledger) producerJoined() {
	l.update(func() {
		l.Connections++
		l.producing++
		l.waitingSince = time.Now()
	})
}

func (l *ledger) producerLeft() {
	l.update(func() {
		l.producing--
		l.waitingSince = time.Now()
	})
}

func (l *ledger) producersFinished() { l.update(func() { l.setHold(l.wanted > 0) }) }

// sending notes a message before its first attempt.
func (l *ledger) sending(id uint64, key string) {
	l.update(func() {
		l.newestSentID = max(l.newestSentID, id)
		if l.unsettled++; l.unsettled == 1 {
			l.waitingSince = time.Now()
		}
		for _, a := range l.accounts {
			if a.accepts(key) && (!a.Live || a.subscribed > 0) {
				a.open[id] = false
			}
		}
	})
}

func (l *ledger) settleSend() {
	l.unsettled--
	l.waitingSince = time.Now()
}

func (l *ledger) confirmed(id uint64, node string) {
	l.update(func() {
		l.Confirmed++
		l.settleSend()
		l.servedBy, l.lastConfirm = node, l.waitingSince
		for _, a := range l.accounts {
			if _, open := a.open[id]; open { // A delivery may overtake its confirm.
				a.open[id] = true
				a.backlog++
			}
			if a.backlog > l.wanted {
				a.filled = true
				l.wakeConsumers()
			}
		}
		if !l.filling() {
			l.setHold(false)
		}
	})
}

func (l *ledger) refused(id uint64, why error) {
	l.update(func() {
		l.Refused++
		l.settleSend()
		l.refusal = why
		l.noteLocked(why)
		for _, a := range l.accounts {
			a.close(id)
		}
	})
}

// unanswered notes an attempt whose outcome is unknown.
func (l *ledger) unanswered(why error) {
	l.update(func() {
		l.Unknown++
		l.unknown = why
	})
}

// abandoned notes a message whose outcome is unknown, and that will not be sent again.
func (l *ledger) abandoned(why error) {
	l.unanswered(why)
	l.update(l.settleSend)
}
