package check

import (
	"cmp"
	"math"
	"slices"
	"time"

	faults "github.com/mqchaos/mqchaos/harness/fault"
)

// order follows the sequence in which one subscription sees messages.
type order struct {
	// The newest send time of the messages seen, by lane: in all, and on the current connection.
	newestSentAt, newestOnConnSentAt table[time.Duration]

	countedAfterFault table[bool] // by message slot

	current   *conn
	windows   []*prefetchWindow
	unbounded bool // one of the windows may hold any number of messages
	checked   coverageCounter
	contested bool // two consumers were connected at once
}

// A prefetchWindow is what a live broker may still hold for an earlier connection. It keeps
// those messages for as long as it likes, and gives later ones to the new connection.
type prefetchWindow struct {
	conn      *conn
	remaining int // how many more late messages it explains
	openedAt  time.Duration
	renewal   bool // see renewWindows
	// sentBefore bounds the messages that it can have held. It is never until the broker has let go of them.
	sentBefore time.Duration
}

const (
	unknownPrefetch = math.MaxInt
	lateRedelivery  = "came back after a reconnect behind a later one from the same producer"
)

// judgeOrder judges a delivery, before it is counted. It is late if its send was confirmed before
// that of a message already seen began. A confirm that is still to be observed cannot have come
// before that, so there is no need to wait for it. What a broken connection left unacknowledged
// must come back ahead of newer messages on the next one.
func (c *conn) judgeOrder(m *message, r *receipt) {
	s, o := c.stream, &c.sub.order
	if !c.run.terms.inOrder || m.scheduled || o.contested {
		return
	}
	newest, description := o.newestSentAt.at(m.lane), "arrived behind a later one from the same producer"
	newestOnConn := o.newestOnConnSentAt.at(m.lane)
	if r.deliveries > 0 {
		if r.deliveredOn == c.number || m.copies > 1 { // A rejected message, or a retry's copy, has no fixed position.
			return
		}
		o.releaseWindow(r.deliveredOn, c.run.now)
		if r.acks > 0 {
			return
		}
		newest, description = newestOnConn, lateRedelivery
	}
	if c != o.current {
		s.blind.unordered++
		return
	}
	late := m.confirmedAt < *newest
	*newest, *newestOnConn = max(*newest, m.sentAt), max(*newestOnConn, m.sentAt)
	if late && o.chargeWindow(m) || !late && o.unbounded {
		s.blind.unordered++
		return
	}
	if late {
		s.report(cause{class: Reordered, sub: c.sub, what: description}, m)
	}
	// A message counts once among those checked after a fault, however often it comes.
	if counted := o.countedAfterFault.at(m.slot); !*counted && (s.faulted || r.deliveries == 0) {
		*counted = s.faulted
		o.checked.add(s.faulted)
	}
}

func (o *order) updateUnbounded() {
	o.unbounded = slices.ContainsFunc(o.windows, func(w *prefetchWindow) bool { return w.conn.prefetch == 0 && w.sentBefore == never })
}

// releaseWindow notes that a message which the numbered connection held has come back.
func (o *order) releaseWindow(connNumber uint32, now time.Duration) {
	for _, w := range o.windows {
		if w.conn.number == connNumber && !w.renewal {
			w.sentBefore = min(w.sentBefore, now)
		}
	}
	o.updateUnbounded()
}

// chargeWindow reports whether an earlier connection can have held a late message. It charges the
// window with the earliest bound, which leaves the others free for messages that only they explain.
func (o *order) chargeWindow(m *message) bool {
	var earliest *prefetchWindow
	for _, w := range o.windows {
		if w.remaining > 0 && m.sentAt < w.sentBefore && (earliest == nil || w.sentBefore < earliest.sentBefore) {
			earliest = w
		}
	}
	if earliest != nil {
		earliest.remaining--
	}
	return earliest != nil
}

// join admits a consumer's new connection.
func (o *order) join(c *conn) {
	old := o.current
	o.current, o.newestOnConnSentAt = c, table[time.Duration]{}
	if old == nil {
		return
	}
	o.contested = o.contested || !old.closed && old.client != c.client
	if len(c.run.unhealed) == 0 { // A heal may renew them.
		o.windows = slices.DeleteFunc(o.windows, func(w *prefetchWindow) bool { return w.remaining == 0 })
	}
	for _, w := range o.windows {
		if w.sentBefore == never && c.supersedes(w.conn) { // It then explains only what has been overtaken already.
			w.sentBefore = c.stream.newestDeliveredSentAt
		}
	}
	if !c.supersedes(old) {
		o.openWindow(old)
	}
	o.updateUnbounded()
}

func (o *order) openWindow(old *conn) {
	o.windows = append(o.windows, &prefetchWindow{conn: old, remaining: cmp.Or(old.prefetch, unknownPrefetch), openedAt: old.run.now, sentBefore: never})
}

// renewWindows runs when a fault is healed. As a node rejoins a cluster, its dead connections may count as alive
// for a moment and take another prefetch, as in RabbitMQ's quorum queues. Behind a proxy, any node may be such a one.
func (o *order) renewWindows(healed *fault) {
	for _, w := range o.windows { // It does not visit those that it appends.
		old := w.conn
		mayRejoin := old.node.clustered || !slices.Contains(healed.nodes, old.node.name)
		if mayRejoin && old.openedAt < healed.beganAt && w.openedAt > healed.beganAt && !w.renewal {
			o.openWindow(old)
			o.windows[len(o.windows)-1].renewal = true
		}
	}
	o.updateUnbounded()
}

func (r *run) declareCluster(names []string) {
	for _, name := range names {
		r.node(name).clustered = true
	}
}

// supersedes reports whether the broker behind c has surely let go of what it held for old: because
// it is a new process, or because it has just taken over. In a cluster, the other nodes remember old.
func (c *conn) supersedes(old *conn) bool {
	if slices.Contains(c.node.rivals, old.node) {
		return true
	}
	if c.node.clustered {
		return false
	}
	return slices.ContainsFunc(c.run.faults, func(f *fault) bool {
		if !f.isCrash() || f.endedAt < old.openedAt || !slices.Contains(f.nodes, old.node.name) {
			return false
		}
		if c.node == old.node {
			return f.tookEffect && !c.run.hadNetworkFaultDuring(f)
		}
		// A takeover can be quicker than the report of the crash.
		return (f.tookEffect || f.endedAt == never) && c.node.servingSince > f.beganAt
	})
}

// hadNetworkFaultDuring reports whether packets may have been dropped as a node crashed. If the
// node is a proxy, the broker behind it may then not have learned that its connections ended.
func (r *run) hadNetworkFaultDuring(crash *fault) bool {
	return slices.ContainsFunc(r.faults, func(f *fault) bool {
		return faults.Kind(f.kind).OnNetwork() && f.beganAt < crash.endedAt && f.healedAt > crash.beganAt
	})
}

// withdrawUnpromisedOrder drops what was found before a second consumer showed up in the history,
// since that may have been taking messages for a moment already. It also drops the late redelivery
// of a message that was never acknowledged: the consumer may have rejected it, which has no line.
func (s *stream) withdrawUnpromisedOrder() {
	s.findings = slices.DeleteFunc(s.findings, func(f finding) bool {
		return f.class == Reordered && (f.sub.order.contested || f.what == lateRedelivery && f.sub.receipts.at(s.message(f.id).slot).acks == 0)
	})
}
