package openwire

import "errors"

// A client has one session and one producer, which it announces before its first send.
const (
	onlySession  = 1
	onlyProducer = 1
)

// Send sends m, within m.Transaction if that is set. It fills in m's id, and is then finished with m.
func (c *Client) Send(m *Message, done func(error)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	m.Producer = ProducerID{c.id, onlySession, onlyProducer}
	if c.sent == 0 {
		if err := c.queue(&ProducerInfo{ID: m.Producer}, nil); err != nil {
			return err
		}
	}
	c.sent++
	m.ID = MessageID{Producer: m.Producer, Sequence: c.sent}
	return c.queue(m, done)
}

// Delivery is a message as a consumer received it. The consumer may keep it.
type Delivery struct {
	Message
	consumer ConsumerID
	from     Destination
}

// Subscribe opens a consumer with a positive prefetch, and fills in its id. A durable one needs
// Options.ClientID and a SubscriptionName. Deliveries may come before done is called.
func (c *Client) Subscribe(info ConsumerInfo, deliver func(*Delivery), done func(error)) error {
	if info.Prefetch < 1 {
		return errors.New("a consumer's prefetch must be at least 1")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.serial++
	info.ID, info.DispatchAsync = ConsumerID{c.id, onlySession, c.serial}, true
	c.consumers[c.serial] = deliver
	return c.queue(&info, done)
}

// Ack consumes one delivery.
func (c *Client) Ack(d *Delivery, done func(error)) error { return c.AckIn(TransactionID{}, d, done) }

// AckIn consumes one delivery when the transaction commits. After a rollback the delivery is
// unacknowledged again, and the broker does not repeat it while the connection lasts.
func (c *Client) AckIn(transaction TransactionID, d *Delivery, done func(error)) error {
	ack := d.ack(IndividualAck)
	ack.Transaction = transaction
	return c.request(ack, done)
}

// Poison has the broker dead-letter one delivery.
func (c *Client) Poison(d *Delivery, cause string, done func(error)) error {
	ack := d.ack(PoisonAck)
	ack.PoisonCause = Exception{"java.lang.Throwable", cause}
	return c.request(ack, done)
}

func (d *Delivery) ack(typ AckType) *MessageAck {
	return &MessageAck{Type: typ, Destination: d.from, Consumer: d.consumer, First: d.ID, Last: d.ID, Count: 1}
}

// Begin opens a transaction, which may be used before done is called.
func (c *Client) Begin(done func(error)) (TransactionID, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.serial++
	id := TransactionID{Connection: c.id, Value: c.serial}
	return id, c.queue(&TransactionInfo{Connection: c.id, ID: id, Step: Begin}, done)
}

// Commit makes a transaction's sends and acknowledgements take effect together.
func (c *Client) Commit(id TransactionID, done func(error)) error {
	return c.request(&TransactionInfo{Connection: c.id, ID: id, Step: Commit}, done)
}

// Rollback drops a transaction's sends and acknowledgements.
func (c *Client) Rollback(id TransactionID, done func(error)) error {
	return c.request(&TransactionInfo{Connection: c.id, ID: id, Step: Rollback}, done)
}

// read acts on the broker's commands until one of them, or a failure, ends the connection.
func (c *Client) read(decoder *Decoder) error {
	for {
		command, err := decoder.Next()
		switch command := command.(type) {
		case nil:
			return err
		case *Response:
			c.answer(command.CorrelationID, nil)
		case *ExceptionResponse:
			c.answer(command.CorrelationID, command.Exception)
		case *MessageDispatch:
			c.deliver(command)
		case *ConnectionError:
			// Not wrapped: it says nothing certain of the requests that it ends.
			return errors.New("the broker reported " + command.Exception.Error())
		case *ShutdownInfo:
			return errors.New("the broker is shutting down")
		case *ConsumerControl:
			if command.Close {
				return errors.New("the broker closed a consumer")
			}
		}
	}
}

func (c *Client) answer(id int32, err error) {
	c.mu.Lock()
	request, found := c.awaited[id]
	delete(c.awaited, id)
	c.mu.Unlock()
	if found {
		request.done(err)
	}
}

func (c *Client) deliver(dispatch *MessageDispatch) {
	c.mu.Lock()
	deliver := c.consumers[dispatch.Consumer.Value]
	c.mu.Unlock()
	if deliver != nil && dispatch.Message.Type != 0 {
		d := &Delivery{dispatch.Message, dispatch.Consumer, dispatch.Destination}
		d.Redeliveries = dispatch.Redeliveries
		deliver(d)
	}
}
