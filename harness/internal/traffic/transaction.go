package traffic

import (
	"errors"

	"github.com/mqchaos/mqchaos/harness/client"
)

var errRolledBack = errors.New("the transaction was rolled back")

// A transaction is one on a link, together with its record.
type transaction struct {
	client.Transaction
	link   link
	number uint64
}

func begin(l link, transactor client.Transactor, number uint64) (transaction, error) {
	tx := transaction{link: l, number: number}
	err := client.Await(func(done func(error)) (err error) {
		tx.Transaction, err = transactor.Begin(done)
		return err
	})
	return tx, err
}

func (tx transaction) commit() error {
	tx.link.record.Commit(tx.number)
	return client.Await(func(done func(error)) error {
		return tx.Commit(func(err error) {
			if err == nil { // Here, to keep its place among the deliveries.
				tx.link.record.Committed(tx.number)
			}
			done(err)
		})
	})
}

// rollback returns errRolledBack if it succeeds.
func (tx transaction) rollback() error {
	if err := client.Await(tx.Rollback); err != nil {
		return err
	}
	tx.link.record.RolledBack(tx.number)
	return errRolledBack
}

// serveTransactions never repeats one whose outcome is unknown: the second copy
// of a message would hide that only part of the first transaction took effect.
func (p *producer) serveTransactions(l link) error {
	transactor, can := l.Conn.(client.Transactor)
	if !can {
		return p.lacks(p.Send, "transactions")
	}
	for number := uint64(1); p.ids != nil; number++ {
		ids, err := p.transact(l, transactor, number)
		for _, id := range ids {
			switch {
			case err == nil:
				p.ledger.confirmed(id, l.node)
			case errors.Is(err, errRolledBack):
				p.ledger.refused(id, err)
			default:
				p.ledger.abandoned(err)
			}
		}
		if err != nil && !errors.Is(err, errRolledBack) {
			return err
		}
	}
	return nil
}

// transact sends the next ids in one transaction, and returns them with its outcome.
func (p *producer) transact(l link, transactor client.Transactor, number uint64) (ids []uint64, err error) {
	tx, err := begin(l, transactor, number)
	for err == nil && p.ids != nil && len(ids) < p.Transaction {
		select {
		case id, more := <-p.ids:
			if !more {
				p.ids = nil
				continue
			}
			ids = append(ids, id)
			err = p.sendIn(tx, id)
		case <-l.Done():
			err = l.Err()
		}
	}
	p.transactions++
	switch {
	case errors.Is(err, client.ErrRefused) && len(ids) > 0:
		return ids, errors.Join(tx.rollback(), err)
	case err != nil || len(ids) == 0:
		return ids, err
	case p.RollBackEvery > 0 && p.transactions%p.RollBackEvery == 0:
		return ids, tx.rollback()
	}
	return ids, tx.commit()
}

func (p *producer) sendIn(tx transaction, id uint64) error {
	p.ledger.sending(id, p.key(id))
	message, entry := p.message(id)
	entry.Tx = tx.number
	tx.link.record.Send(entry)
	err := client.Await(func(done func(error)) error { return tx.Send(p.Send.Destination, message, done) })
	if errors.Is(err, client.ErrUnconfirmed) { // The commit confirms it.
		return nil
	}
	return err
}

// acknowledgeTogether commits the acknowledgements of a batch as one. Where a commit
// does not cover them, it sends them singly, so that the history claims no atomicity.
func (c *consumer) acknowledgeTogether(l link, transactor client.Transactor, number uint64, batch []heldDelivery, failed chan<- error) error {
	if !transactor.TransactsAcks() {
		for _, d := range batch {
			c.acknowledge(l, d, failed)
		}
		return nil
	}
	tx, err := begin(l, transactor, number)
	for _, d := range batch {
		if d.poison { // A rejection cannot be part of a transaction.
			c.acknowledge(l, d, failed)
			continue
		}
		defer c.ledger.endAcks(1)
		if err != nil {
			continue
		}
		if d.id != 0 {
			l.record.AckIn(number, d.id)
		}
		err = client.Await(func(done func(error)) error { return tx.Ack(d.Delivery, done) })
	}
	if err != nil {
		return err
	}
	return tx.commit()
}
