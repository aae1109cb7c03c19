package openwire

// The commands that concern a consumer.

// ConsumerInfo opens a consumer.
type ConsumerInfo struct {
	Header
	ID          ConsumerID
	Browser     bool
	Destination Destination
	// Prefetch bounds the unacknowledged messages. At 0, each is asked for with a MessagePull.
	Prefetch      int32
	DispatchAsync bool
	Selector      string
	// SubscriptionName makes a topic's consumer durable.
	SubscriptionName                string
	NoLocal, Exclusive, Retroactive bool
	Priority                        byte // signed
}

func (*ConsumerInfo) kind() byte { return kindConsumerInfo }

func (i *ConsumerInfo) code(c *coder) {
	i.Header.code(c)
	c.consumerID(&i.ID)
	c.bool(&i.Browser)
	c.destination(&i.Destination)
	c.int32(&i.Prefetch)
	c.unusedBytes(4) // pending message limit
	c.bool(&i.DispatchAsync)
	c.string(&i.Selector)
	c.unusedString() // client id
	c.string(&i.SubscriptionName)
	c.bool(&i.NoLocal)
	c.bool(&i.Exclusive)
	c.bool(&i.Retroactive)
	c.byte(&i.Priority)
	c.unusedArray()  // broker path
	c.unusedObject() // a bridge's filter
	c.unusedBytes(3) // of a bridge, optimised acknowledgements, no ranges
	c.unusedArray()  // consumer path
}

// ConsumerControl changes a consumer's prefetch or, from a broker, closes the consumer.
type ConsumerControl struct {
	Header
	Destination Destination
	Close       bool
	ID          ConsumerID
	Prefetch    int32
}

func (*ConsumerControl) kind() byte { return kindConsumerControl }

func (i *ConsumerControl) code(c *coder) {
	i.Header.code(c)
	c.destination(&i.Destination)
	c.bool(&i.Close)
	c.consumerID(&i.ID)
	c.int32(&i.Prefetch)
	c.unusedBytes(3) // flush, start, stop
}

// RemoveSubscriptionInfo deletes a durable subscription.
type RemoveSubscriptionInfo struct {
	Header
	Connection                 ConnectionID
	SubscriptionName, ClientID string
}

func (*RemoveSubscriptionInfo) kind() byte { return kindRemoveSubscriptionInfo }

func (i *RemoveSubscriptionInfo) code(c *coder) {
	i.Header.code(c)
	c.connectionID(&i.Connection)
	c.string(&i.SubscriptionName)
	c.string(&i.ClientID)
}

// MessagePull asks for one message, for a consumer whose prefetch is 0.
type MessagePull struct {
	Header
	Consumer    ConsumerID
	Destination Destination
	// TimeoutMillis is how long to wait for one: for ever at 0, and not at all if negative.
	TimeoutMillis int64
}

func (*MessagePull) kind() byte { return kindMessagePull }

func (p *MessagePull) code(c *coder) {
	p.Header.code(c)
	c.consumerID(&p.Consumer)
	c.destination(&p.Destination)
	c.int64(&p.TimeoutMillis)
	c.unusedString() // correlation id
	c.messageID(new(MessageID))
}

// MessageDispatch delivers a message. With none, it ends a browse or answers a pull.
type MessageDispatch struct {
	Header
	Consumer     ConsumerID
	Destination  Destination
	Message      Message // none if its Type is 0
	Redeliveries int32
}

func (*MessageDispatch) kind() byte { return kindMessageDispatch }

func (d *MessageDispatch) code(c *coder) {
	d.Header.code(c)
	c.consumerID(&d.Consumer)
	c.destination(&d.Destination)
	if kind := c.nested(d.Message.Type != 0, d.Message.kind(), byte(PlainMessage), byte(BlobMessage)); kind != kindNull {
		if c.reading {
			d.Message.Type = MessageType(kind)
		}
		d.Message.code(c)
	}
	c.int32(&d.Redeliveries)
}

// AckType says what a MessageAck means.
type AckType byte

// The types of acknowledgement.
const (
	DeliveredAck   AckType = iota // seen but not consumed, so no longer counted against the prefetch
	PoisonAck                     // to be dead-lettered
	StandardAck                   // consumed
	RedeliveredAck                // being tried again by the client itself
	IndividualAck                 // Last alone is consumed
	UnmatchedAck                  // not wanted by a durable subscriber
	ExpiredAck                    // found to have expired
)

// MessageAck acknowledges the messages from First to Last, in the order of their dispatch. With no
// First, it starts at the oldest.
type MessageAck struct {
	Header
	Destination Destination
	Transaction TransactionID
	Consumer    ConsumerID
	Type        AckType
	First, Last MessageID
	Count       int32
	PoisonCause Exception
}

func (*MessageAck) kind() byte { return kindMessageAck }

func (a *MessageAck) code(c *coder) {
	a.Header.code(c)
	c.destination(&a.Destination)
	c.transactionID(&a.Transaction)
	c.consumerID(&a.Consumer)
	c.byte((*byte)(&a.Type))
	c.messageID(&a.First)
	c.messageID(&a.Last)
	c.int32(&a.Count)
	c.exception(&a.PoisonCause)
}
