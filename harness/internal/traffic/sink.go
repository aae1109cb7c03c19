package traffic

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// sinkInterval is the pause between two listings of a Sink.
const sinkInterval = 200 * time.Millisecond

// A Sink is where the user's service stores what it consumes. It takes the
// place of the stream's consumers.
type Sink struct {
	// Name is for people.
	Name string
	// Nodes, if known, hold the store.
	Nodes stack.Group
	// List returns every id that is stored now, once for each copy. An entry may
	// have text before its id. List may fail while faults last.
	List func(context.Context) ([]string, error)
}

// A sinkWatch records each copy of a message as delivered when it is first listed, but as
// acknowledged only if it is in the last listing: a store can lose it too.
type sinkWatch struct {
	*Traffic
	record *history.Conn

	mu     sync.Mutex // Held for the whole of a listing.
	before map[uint64]int
	seen   map[uint64]int // The most copies that were ever listed.
}

var errNotAnID = errors.New("list nothing but ids, with no heading or footer")

// watchSink takes the first listing. Whatever is stored already is no message of
// ours, and must not stand in for one, so the stream's ids start above it.
func (t *Traffic) watchSink(ctx context.Context) (err error) {
	w := &sinkWatch{Traffic: t, seen: map[uint64]int{}}
	if w.before, err = w.list(ctx); err != nil {
		return err
	}
	for id := range w.before {
		if t.markerOf(id) != "" {
			return fmt.Errorf("%s already holds the id %d, which the drain uses as a marker", t.Sink.Name, id)
		}
		if id < firstMarkerID/2 {
			t.idsAbove = max(t.idsAbove, id)
		}
	}
	w.record = t.recorder.Connect(history.Client{Stream: t.Stream, Name: "store", Role: history.Consumer, Node: t.Sink.Name, Store: true})
	t.sink = w
	t.running.Go(func() {
		for wait.Sleep(t.alive, sinkInterval) == nil {
			if _, err := w.poll(t.alive); errors.Is(err, errNotAnID) {
				t.abort(err)
			} else if err != nil {
				t.ledger.note(err)
			}
		}
	})
	return nil
}

// list counts the copies of each id.
func (w *sinkWatch) list(ctx context.Context) (map[uint64]int, error) {
	ctx, cancel := wait.Within(ctx, w.stack.Patience)
	defer cancel()
	entries, err := w.Sink.List(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the ids in %s: %w", w.Sink.Name, err)
	}
	copies := make(map[uint64]int, len(entries))
	for _, entry := range entries {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		id, err := parseID(entry)
		if err != nil {
			return nil, fmt.Errorf("list the ids in %s: %w; %w", w.Sink.Name, err, errNotAnID)
		}
		copies[id]++
	}
	return copies, nil
}

// poll records what is new, and returns the copies of all but markers and what was there before.
func (w *sinkWatch) poll(ctx context.Context) (map[uint64]int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	began := time.Now()
	copies, err := w.list(ctx)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(copies)) {
		marker := w.markerOf(id)
		for ; w.before[id] == 0 && w.seen[id] < copies[id]; w.seen[id]++ {
			if marker == "" {
				w.record.Deliver(history.Delivery{ID: id})
			}
			w.ledger.stored(id, marker)
		}
		if w.before[id] > 0 || marker != "" {
			delete(copies, id)
		}
	}
	vanishedCount := 0
	for id := range w.seen {
		if copies[id] == 0 && w.markerOf(id) == "" {
			vanishedCount++
		}
	}
	w.ledger.update(func() { w.ledger.vanishedCount, w.ledger.listedAt = vanishedCount, began })
	return copies, nil
}

// settle takes the last listing, which begins after the drain's quiet period. It tries for up to timeout.
func (w *sinkWatch) settle(ctx context.Context, timeout time.Duration) error {
	var copies map[uint64]int
	err := w.awaitWithin(ctx, timeout, countNothing, func(progress) (err error) {
		if copies, err = w.poll(ctx); err != nil {
			return wait.NotYet("%v", err)
		}
		return nil
	})
	w.Stop() // Or a later listing could deliver what this one does not acknowledge.
	for _, id := range slices.Sorted(maps.Keys(copies)) {
		for range copies[id] {
			w.record.Ack(id)
			w.record.Acked(id)
		}
	}
	return err
}

// stored notes that a sink has a message or a marker.
func (l *ledger) stored(id uint64, marker string) {
	l.update(func() {
		a := l.accounts[0]
		if marker != "" {
			a.markers[marker]++
		} else if a.close(id) {
			l.Acknowledged++
		}
		l.recordDelivery(id)
	})
}
