package client

// A JMSConn is a connection whose protocol has more of JMS than plain queues.
// It honours a message's TTL and Priority, and the ClientID and SendTimeout options.
type JMSConn interface {
	Conn
	// Open is Subscribe with every choice. A choice that the broker does not
	// support is [ErrRefused], even if the broker itself would ignore it.
	Open(subscription Subscription, deliver func(Delivery), done func(error)) error
	// Reject tells the broker that the delivery could not be processed. The
	// broker's policy decides whether it comes again or is dead-lettered.
	Reject(delivery Delivery, done func(error)) error
	// DeadLetterQueues lists where a stock broker of this kind moves rejected
	// and expired messages. It is empty if that discards them.
	DeadLetterQueues() []Destination
}

// A Subscription says what a consumer wants.
type Subscription struct {
	From     Destination
	Prefetch int
	// Selector is a JMS selector, or empty for all messages.
	Selector string
	// OptionalSelector lets a broker with no selectors deliver all messages.
	OptionalSelector bool
	// UsesReject declares that the consumer will call Reject.
	UsesReject bool
	// Durable names a subscription to a topic that outlasts the connection. It
	// belongs to the connection's ClientID.
	Durable string
	// AutoAck has the broker consume each message as it sends it.
	AutoAck bool
	// UnansweredAcks is for AMQP 1.0, which asks for replies for a whole link, and
	// so even with a nil done. Each Ack then ends in [ErrUnconfirmed].
	UnansweredAcks bool
}

func (s Subscription) requiresSelector() bool { return s.Selector != "" && !s.OptionalSelector }

// A Transactor is a connection that has transactions.
type Transactor interface {
	// Begin opens a transaction, which may be used before done is called.
	Begin(done func(error)) (Transaction, error)
	// TransactsAcks reports whether a commit covers acknowledgements. If not,
	// a transaction's Ack is [ErrRefused].
	TransactsAcks() bool
}

// A Transaction's sends and acknowledgements take effect together. Their done
// says only whether the broker took them into it, and may get [ErrUnconfirmed].
// Commit's gets nil only when the broker has stored all of them.
type Transaction interface {
	Send(to Destination, message Message, done func(error)) error
	Ack(delivery Delivery, done func(error)) error
	Commit(done func(error)) error
	Rollback(done func(error)) error
}

// Await makes a request and waits for its answer. A callback must not call it.
func Await(request func(done func(error)) error) error {
	answer := make(chan error, 1)
	if err := request(func(err error) { answer <- err }); err != nil {
		return err
	}
	return <-answer
}
