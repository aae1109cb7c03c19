package check

import (
	"fmt"
	"time"
)

type transaction struct {
	conn     *conn
	sends    []attempt
	acks     []attempt
	commitAt time.Duration
	outcome  outcome
}

type outcome uint8

const (
	undecided outcome = iota
	committed
	rolledBack
)

func (c *conn) transaction(number uint64) *transaction {
	tx := c.transactions[number]
	if tx == nil {
		tx = &transaction{conn: c, commitAt: never}
		c.transactions[number], c.run.transactions = tx, append(c.run.transactions, tx)
	}
	return tx
}

func (c *conn) openTransaction(number uint64) (*transaction, error) {
	tx := c.transaction(number)
	if tx.commitAt != never || tx.outcome != undecided {
		return nil, fmt.Errorf("transaction %d is already over", number)
	}
	return tx, nil
}

func (c *conn) stageSend(number uint64, a attempt) error {
	tx, err := c.openTransaction(number)
	if err == nil {
		tx.sends = append(tx.sends, a)
	}
	return err
}

func (c *conn) stageAck(number uint64, m *message) error {
	tx, err := c.openTransaction(number)
	if err == nil {
		tx.acks = append(tx.acks, attempt{c.stream, m, c.run.now})
	}
	return err
}

// commit is the moment from which the broker may act on the transaction's parts.
func (c *conn) commit(number uint64) error {
	tx, err := c.openTransaction(number)
	if err != nil {
		return err
	}
	tx.commitAt = c.run.now
	c.addInFlight(1)
	for _, a := range tx.sends {
		a.message.copies++
		a.message.staged = false
		a.stream.overlapFaults()
	}
	for _, a := range tx.acks {
		c.attemptAck(c.sub.receipts.at(a.message.slot))
	}
	return nil
}

func (c *conn) committed(number uint64) error {
	tx := c.transaction(number)
	if tx.commitAt == never || tx.outcome != undecided {
		return fmt.Errorf("no commit of transaction %d awaits an outcome", number)
	}
	tx.outcome = committed
	c.addInFlight(-1)
	for _, a := range tx.sends {
		a.stream.confirm(a.message)
	}
	for _, a := range tx.acks {
		c.spend(c.sub.receipts.at(a.message.slot))
	}
	if len(tx.sends) > 0 {
		c.judgeSplitBrain(tx.commitAt)
	}
	return nil
}

func (c *conn) rolledBack(number uint64) error {
	tx := c.transaction(number)
	if tx.outcome != undecided {
		return fmt.Errorf("transaction %d is already over", number)
	}
	tx.outcome = rolledBack
	if tx.commitAt != never {
		c.addInFlight(-1)
		for _, a := range tx.sends {
			a.message.copies--
		}
		for _, a := range tx.acks {
			c.sub.receipts.at(a.message.slot).acks--
		}
	}
	for _, a := range tx.sends {
		a.message.staged = false
		a.stream.judgeRefusal(a.message)
	}
	return nil
}
