package client

import (
	"strconv"

	"github.com/go-stomp/stomp/v3/frame"
)

type stompTransaction struct {
	conn *stompConn
	name string
}

// A deferredCommit counts the receipts that together prove a commit, in a dialect with
// deferredSendReceipts. Its SEND frames and its COMMIT all ask for the same receipt id.
type deferredCommit struct {
	pendingReceipts int
	// request is the number of the Commit, or unanswered before it.
	request uint64
}

func (c *stompConn) TransactsAcks() bool { return !c.dialect.nonAtomicAcks }

func (c *stompConn) Begin(done func(error)) (Transaction, error) {
	tx := stompTransaction{c, strconv.FormatUint(c.transactions.Add(1), 10)}
	return tx, tx.request(frame.New(frame.BEGIN), done)
}

func (tx stompTransaction) Send(to Destination, message Message, done func(error)) error {
	c := tx.conn
	f := c.newSendFrame(to, message)
	if !c.dialect.deferredSendReceipts {
		return tx.request(f, done)
	}
	return c.begin(true, done, func(number uint64) error {
		if _, err := tx.writeDeferred(f); err != nil {
			return err
		}
		c.workers.Go(func() { c.answer(number, ErrUnconfirmed) })
		return nil
	})
}

func (tx stompTransaction) Ack(delivery Delivery, done func(error)) error {
	if !tx.conn.TransactsAcks() {
		return tx.conn.dialect.newUnsupportedError("acknowledgements in a transaction")
	}
	return tx.request(frame.New(frame.ACK, frame.Id, delivery.tag), done)
}

func (tx stompTransaction) Commit(done func(error)) error {
	f := frame.New(frame.COMMIT)
	if !tx.conn.dialect.deferredSendReceipts {
		return tx.request(f, done)
	}
	return tx.conn.begin(false, done, func(number uint64) error {
		commit, err := tx.writeDeferred(f)
		commit.request = number
		return err
	})
}

func (tx stompTransaction) Rollback(done func(error)) error {
	tx.conn.mu.Lock()
	delete(tx.conn.deferredCommits, tx.receiptID()) // Aborted sends get no receipts.
	tx.conn.mu.Unlock()
	return tx.request(frame.New(frame.ABORT), done)
}

func (tx stompTransaction) request(f *frame.Frame, done func(error)) error {
	f.Header.Set(frame.Transaction, tx.name)
	return tx.conn.request(f, done)
}

func (tx stompTransaction) receiptID() string { return "commit-" + tx.name }

// writeDeferred writes a frame whose receipt the commit must wait for. The caller holds mu.
func (tx stompTransaction) writeDeferred(f *frame.Frame) (*deferredCommit, error) {
	id := tx.receiptID()
	commit := tx.conn.deferredCommits[id]
	if commit == nil {
		commit = new(deferredCommit)
		tx.conn.deferredCommits[id] = commit
	}
	commit.pendingReceipts++
	f.Header.Set(frame.Transaction, tx.name)
	f.Header.Set(frame.Receipt, id)
	return commit, tx.conn.encoder.Write(f)
}

// countDeferredReceipt reports whether id belongs to a deferredCommit, and answers the Commit at its last receipt.
func (c *stompConn) countDeferredReceipt(id string) bool {
	c.mu.Lock()
	commit, completedRequest := c.deferredCommits[id], uint64(unanswered)
	if commit != nil {
		commit.pendingReceipts--
		if commit.pendingReceipts == 0 {
			completedRequest = commit.request
			delete(c.deferredCommits, id)
		}
	}
	c.mu.Unlock()
	c.answer(completedRequest, nil)
	return commit != nil
}
