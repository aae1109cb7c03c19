package traffic

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mqchaos/mqchaos/harness/history"
)

// Counts are running totals, for showing progress. Verdicts never rest on them.
type Counts struct {
	Confirmed, Refused int
	// Unknown counts attempts to send that ended in neither.
	Unknown int
	// Acknowledged counts messages, once for each subscription, however often each was delivered.
	Acknowledged int
	// Connections counts all that the producers have made.
	Connections int
}

// progress is the state that waits look at.
type progress struct {
	Counts
	servedBy                        string // The node that confirmed the latest send.
	backlog                         int    // The largest of the accounts'.
	acksInFlight                    int
	held                            int // Deliveries that consumers have yet to acknowledge.
	subscribed                      int
	holding                         bool // The consumers wait for the backlog to fill.
	newestSentID, newestDeliveredID uint64
	vanishedCount                   int       // Ids that a sink has listed, and no longer does.
	listedAt                        time.Time // When the latest successful listing of a sink began.
	lastConfirm                     time.Time
	lastActivity                    time.Time // Of a delivery, or a consumer's coming or going.
	trouble                         error     // The latest that a client met.

	producing        int       // Producers that are connected.
	unsettled        int       // Messages that a producer is still trying to send.
	waitingSince     time.Time // Since then, no send was settled and no producer came or went.
	refusal, unknown error     // The latest of each.
}

// countMissing returns how many confirmed messages have yet to be consumed.
func (p progress) countMissing() int { return p.backlog + p.vanishedCount }

// The ledger is what a stream's clients share. It decides when a consumer may
// acknowledge: only while more than the wanted backlog is left in the broker.
type ledger struct {
	mu sync.Mutex
	progress
	wanted    int
	accounts  []*account
	consumers map[string]int // How many are subscribed on each node.
	watchers  []chan struct{}

	// Deliveries follow confirms, so they pause by our doing while the backlog
	// first fills and after the last send. The history must say so.
	beginHold func() *history.Period
	hold      *history.Period
}

// An account is what one subscription is owed. A plain queue has one.
type account struct {
	Subscriber
	open       map[uint64]bool // Messages sent and not yet acknowledged; true once confirmed.
	backlog    int             // Those of them that are confirmed.
	filled     bool            // The backlog has been larger than wanted.
	subscribed int
	markers    map[string]int // How often each drain marker has arrived.
}

func newLedger(backlog int, subscribers []Subscriber, beginHold func() *history.Period) *ledger {
	l := &ledger{wanted: backlog, consumers: map[string]int{}, beginHold: beginHold}
	for _, s := range subscribers {
		l.accounts = append(l.accounts, &account{Subscriber: s, open: map[uint64]bool{}, markers: map[string]int{}})
	}
	l.setHold(backlog > 0 && l.filling())
	return l
}

func (l *ledger) filling() bool {
	return slices.ContainsFunc(l.accounts, func(a *account) bool { return !a.Live && !a.filled })
}

func (l *ledger) setHold(holding bool) {
	switch {
	case holding && l.hold == nil:
		l.hold = l.beginHold()
	case !holding && l.hold != nil:
		l.hold.End()
		l.hold = nil
	}
}

func (l *ledger) snapshot() progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.progress
	now.holding = l.hold != nil
	for _, a := range l.accounts {
		now.backlog = max(now.backlog, a.backlog)
	}
	return now
}

// update changes the ledger under its lock.
func (l *ledger) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

// watch returns a channel that is signalled when more may be acknowledged.
func (l *ledger) watch() chan struct{} {
	wake := make(chan struct{}, 1)
	l.update(func() { l.watchers = append(l.watchers, wake) })
	return wake
}

func (l *ledger) wakeConsumers() {
	for _, wake := range l.watchers {
		signal(wake)
	}
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// release lets the consumers take the backlog too.
func (l *ledger) release() {
	l.update(func() {
		l.wanted = 0
		l.setHold(false)
		l.wakeConsumers()
	})
}

// close takes a message off the account, and reports whether it was on it.
func (a *account) close(id uint64) bool {
	confirmed, open := a.open[id]
	if confirmed {
		a.backlog--
	}
	delete(a.open, id)
	return open
}

// writeOff takes a message that was seen elsewhere than at a consumer off the
// books, and reports whether it was on them.
func (l *ledger) writeOff(id uint64) (open bool) {
	l.update(func() {
		for _, a := range l.accounts {
			open = a.close(id) || open
		}
		l.lastActivity = time.Now()
		l.wakeConsumers()
	})
	return open
}

// note keeps an error to explain a wait that fails later.
func (l *ledger) note(trouble error) { l.update(func() { l.noteLocked(trouble) }) }

func (l *ledger) noteLocked(trouble error) {
	l.trouble = fmt.Errorf("the latest error was: %w", trouble)
}
