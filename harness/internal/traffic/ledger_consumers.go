package traffic

import "time"

func (l *ledger) consumerJoined(a *account, node string) {
	l.update(func() {
		l.consumers[node]++
		l.subscribed++
		a.subscribed++
		l.lastActivity = time.Now()
	})
}

// consumerLeft forgets a connection, and the deliveries that it still held.
func (l *ledger) consumerLeft(a *account, node string, wasSubscribed bool, held int) {
	l.update(func() {
		if wasSubscribed {
			l.consumers[node]--
			l.subscribed--
			a.subscribed--
		}
		if a.Live {
			clear(a.open)
			a.backlog = 0
		}
		l.held -= held
		l.lastActivity = time.Now()
	})
}

// observing notes that the watcher of dead letters came (1) or went (-1).
func (l *ledger) observing(change int) {
	l.update(func() {
		l.subscribed += change
		l.lastActivity = time.Now()
	})
}

func (l *ledger) consumedOn(node string) (consumed bool) {
	l.update(func() { consumed = l.consumers[node] > 0 })
	return consumed
}

// delivered notes an arrival. marker is empty unless it was one.
func (l *ledger) delivered(a *account, id uint64, marker string) {
	l.update(func() {
		l.held++
		l.recordDelivery(id)
		if marker != "" {
			a.markers[marker]++
		}
	})
}

// recordDelivery takes an id of 0 for anything but a message of the stream.
func (l *ledger) recordDelivery(id uint64) {
	l.lastActivity = time.Now()
	if id <= l.newestSentID {
		l.newestDeliveredID = max(l.newestDeliveredID, id)
	}
}

// countUnconsumed returns how many confirmed messages up to an id the first subscription has not consumed.
func (l *ledger) countUnconsumed(newestID uint64) (count int) {
	l.update(func() {
		for id, confirmed := range l.accounts[0].open {
			if confirmed && id <= newestID {
				count++
			}
		}
	})
	return count
}

// markerArrived reports whether it has reached every subscription that many times.
func (l *ledger) markerArrived(marker string, times int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range l.accounts {
		if a.markers[marker] < times {
			return false
		}
	}
	return true
}

// beginAck reports whether a held delivery may be acknowledged now, and if so
// counts it. One that is not an open message, such as a repeat, always may, and
// so may one of a live subscription, whose backlog no fault has to spare.
func (l *ledger) beginAck(a *account, id uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, open := a.open[id]; open {
		if !a.Live && l.wanted > 0 && a.backlog <= l.wanted {
			return false
		}
		a.close(id)
		l.Acknowledged++
	}
	l.held--
	l.acksInFlight++
	return true
}

func (l *ledger) endAcks(n int) { l.update(func() { l.acksInFlight -= n }) }
