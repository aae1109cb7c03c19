package broker

import (
	"sync"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// Past either bound Flush waits for the disk, which stops its connection from reading.
const (
	maxPendingEffects = 1 << 15
	maxPendingBytes   = 16 << 20
)

// minLentBytes is the size from which copying a body, with the mutex held, costs more than a write of its own.
const minLentBytes = 256 << 10

// maxKeptScratch is the largest encoding buffer that is kept for the next operation.
const maxKeptScratch = 1 << 20

// committer is group commit. The goroutine that finds a batch ready and no commit under way does one
// itself, which spares a lone producer two goroutine switches; what arrives meanwhile forms the next
// batch.
type committer struct {
	ops     []journal.Op // written by the current operation
	scratch []byte       // backs ops, but for the bodies of messages
	opBytes int          // is the size of ops

	// pending are effects that wait for everything written before them to be safe.
	pending, spare []func()
	committing     bool
	committed      sync.Cond
	regulars       regulars
	ackCommit      ackCommit
}

// put writes a record as part of the current operation. meta appends its meta, and m is its body unless
// it is nil.
func (b *Broker) put(key journal.Key, meta func([]byte) []byte, m *message.Message) {
	op := journal.Op{Key: key, Meta: b.encode(meta)}
	if m != nil {
		op.Body, op.Rest = b.encode(m.AppendBeforeBody), [2][]byte{m.Body, b.encode(m.AppendAfterBody)}
		op.Lend = len(m.Body) >= minLentBytes
		b.opBytes += len(m.Body)
	}
	b.ops = append(b.ops, op)
}

// encode returns what appendTo appends, which is valid until the operation is sealed.
func (b *Broker) encode(appendTo func([]byte) []byte) []byte {
	start := len(b.scratch)
	b.scratch = appendTo(b.scratch)
	b.opBytes += len(b.scratch) - start
	return b.scratch[start:]
}

// erase deletes a record as part of the current operation.
func (b *Broker) erase(key journal.Key) {
	b.ops = append(b.ops, journal.Op{Key: key, Delete: true})
}

// seal closes the current atomic group.
func (b *Broker) seal() {
	if len(b.ops) == 0 {
		return
	}
	if !b.stopped() {
		b.store.Append(b.ops...)
	}
	clear(b.ops)
	b.ops, b.scratch, b.opBytes = b.ops[:0], b.scratch[:0], 0
	if cap(b.scratch) > maxKeptScratch {
		b.ops, b.scratch = nil, nil
	}
}

// afterCommit runs effect once all that has been written so far is synced and this broker is known
// to have still been the active one. If that is never known, effect never runs. Effects that wrote
// nothing come this way too: it keeps them in order, and keeps a deposed broker silent.
func (b *Broker) afterCommit(effect func()) {
	b.pending = append(b.pending, effect)
}

// flush does the recorded work. It releases the mutex while it syncs.
func (b *Broker) flush() {
	b.advance()
	if b.committing || !b.hasBatch() {
		return
	}
	b.committing = true
	b.commitBatch()
	if !b.hasBatch() {
		b.committing = false
		return
	}
	// The caller has its own client to get back to.
	go func() {
		b.mu.Lock()
		defer b.unlock()
		for b.hasBatch() {
			b.commitBatch()
		}
		b.committing = false
		b.committed.Broadcast()
	}()
}

func (b *Broker) hasBatch() bool { return len(b.pending) > 0 && !b.stopped() && !b.awaitsRegulars() }

func (b *Broker) commitBatch() {
	batch, sessions := b.pending, b.regulars.closeBatch()
	b.pending = b.spare
	b.ackCommit.cancel()
	b.unlock()
	began := time.Now()
	_, err := b.store.Commit()
	b.mu.Lock()
	b.regulars.expect(sessions, began)

	defer b.committed.Broadcast()
	if err != nil {
		b.end(err)
	} else {
		for _, effect := range batch {
			effect()
		}
		b.advance()
	}
	clear(batch)
	b.spare = batch[:0]
}

// awaitDisk holds the caller back while the disk is far behind.
func (b *Broker) awaitDisk() {
	b.seal()
	for b.committing && (len(b.pending) > maxPendingEffects || b.store.Buffered() > maxPendingBytes) {
		b.committed.Wait()
	}
}
