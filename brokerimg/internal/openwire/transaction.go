package openwire

import (
	"errors"
	"fmt"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	wire "github.com/mqchaos/mqchaos/internal/openwire"
)

var errXA = errors.New("XA transactions are not supported: use a transacted session")

type transaction struct {
	*broker.Transaction
	// acked can be acknowledged again if the transaction does not commit. They are not dispatched anew,
	// since the client replays them from its own memory.
	acked []dispatched
}

// doom keeps a transaction, if there is one, from committing without a command that failed.
func (tx *transaction) doom(err error) error {
	if tx != nil && err != nil {
		tx.Doom(err)
	}
	return err
}

func (tx *transaction) restore() {
	for _, d := range tx.acked {
		d.consumer.unacked.add(d)
	}
}

// transactionOf returns nil for the zero id. An unknown one is not said to have rolled back: it may
// have committed before a failover.
func (c *conn) transactionOf(id wire.TransactionID) (*transaction, error) {
	if id.IsZero() {
		return nil, nil
	}
	if id.XA {
		return nil, errXA
	}
	if tx := c.transactions[id]; tx != nil {
		return tx, nil
	}
	return nil, fmt.Errorf("Transaction 'TX:%s:%d' has not been started.", id.Connection, id.Value) //nolint:staticcheck // ActiveMQ's wording
}

func (c *conn) transact(info *wire.TransactionInfo) error {
	if info.ID.XA || info.ID.IsZero() {
		return errXA
	}
	header := info.Header
	tx, unknown := c.transactionOf(info.ID)
	switch {
	case info.Step == wire.Begin && tx == nil:
		return c.done(header, c.begin(info.ID))
	case info.Step == wire.Begin, info.Step == wire.Rollback && tx == nil:
		return c.done(header, nil) // repeated after a failover
	case info.Step == wire.Rollback:
		delete(c.transactions, info.ID)
		tx.Rollback()
		tx.restore()
		return c.done(header, nil)
	case info.Step != wire.Commit:
		return errXA
	case tx == nil:
		return unknown
	}
	delete(c.transactions, info.ID)
	tx.Commit(func(err error) {
		if err != nil {
			tx.restore()
		}
		c.answer(header, err)
	})
	return nil
}

func (c *conn) begin(id wire.TransactionID) error {
	if err := c.own(id.Connection); err != nil {
		return err
	}
	tx, err := c.session.Begin()
	if err == nil {
		c.transactions[id] = &transaction{Transaction: tx}
	}
	return err
}
