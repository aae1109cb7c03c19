package stomp

import (
	"fmt"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
)

type transaction struct {
	*broker.Transaction
	// acked can be acknowledged again if the transaction does not commit. As in ActiveMQ, they are
	// not delivered anew.
	acked []sent
}

// doom keeps a transaction, if there is one, from committing without a frame that failed.
func (tx *transaction) doom(err error) error {
	if tx != nil {
		tx.Doom(err)
	}
	return err
}

// transactionOf returns the transaction that the frame names, or nil if it names none.
func (c *conn) transactionOf(f *frame) (*transaction, error) {
	name, found := f.lookup("transaction")
	tx := c.transactions[name]
	if found && tx == nil {
		return nil, fmt.Errorf("Invalid transaction id: %.256s", name) //nolint:staticcheck // ActiveMQ's wording
	}
	return tx, nil
}

func (c *conn) begin(f *frame) error {
	name := f.get("transaction")
	switch {
	case name == "":
		return errNoTransaction(f)
	case c.transactions[name] != nil:
		return fmt.Errorf("The transaction was already started: %.256s", name) //nolint:staticcheck // ActiveMQ's wording
	}
	tx, err := c.session.Begin()
	if err != nil {
		return err
	}
	c.transactions[name] = &transaction{Transaction: tx}
	c.answer(f.get("receipt"), nil)
	return nil
}

func (c *conn) commit(f *frame) error {
	tx, err := c.endTransaction(f)
	if err != nil {
		return err
	}
	receipt := f.get("receipt")
	tx.Commit(func(err error) {
		if err != nil {
			c.unacked.restore(tx.acked)
		}
		c.answer(receipt, err)
	})
	return nil
}

func (c *conn) abort(f *frame) error {
	tx, err := c.endTransaction(f)
	if err != nil {
		return err
	}
	tx.Rollback()
	c.unacked.restore(tx.acked)
	c.confirm(f)
	return nil
}

func (c *conn) endTransaction(f *frame) (*transaction, error) {
	tx, err := c.transactionOf(f)
	if err == nil && tx == nil {
		err = errNoTransaction(f)
	}
	delete(c.transactions, f.get("transaction"))
	return tx, err
}

func errNoTransaction(f *frame) error {
	return fmt.Errorf("%s received without a transaction", f.command)
}
