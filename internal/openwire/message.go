package openwire

// ProducerInfo opens a producer.
type ProducerInfo struct {
	Header
	ID          ProducerID
	Destination Destination // none if each message names its own
	// WindowBytes, if positive, asks for a ProducerAck for each message that requires no response.
	WindowBytes int32
}

func (*ProducerInfo) kind() byte { return kindProducerInfo }

func (i *ProducerInfo) code(c *coder) {
	i.Header.code(c)
	c.producerID(&i.ID)
	c.destination(&i.Destination)
	c.unusedArray()  // broker path
	c.unusedBytes(1) // dispatch async
	c.int32(&i.WindowBytes)
}

// ProducerAck gives a message's WindowBytes back to its producer's window.
type ProducerAck struct {
	Header
	Producer ProducerID
	Bytes    int32
}

func (*ProducerAck) kind() byte { return kindProducerAck }

func (a *ProducerAck) code(c *coder) {
	a.Header.code(c)
	c.producerID(&a.Producer)
	c.int32(&a.Bytes)
}

// MessageType is the type byte of a message.
type MessageType byte

// The types of message.
const (
	PlainMessage MessageType = 23 + iota // has no body
	BytesMessage
	MapMessage
	ObjectMessage
	StreamMessage
	TextMessage
	BlobMessage // its body is elsewhere, and the address is dropped
)

func isMessage(kind byte) bool { return kind >= byte(PlainMessage) && kind <= byte(BlobMessage) }

// Message is a JMS message. As a command, it is a send.
type Message struct {
	Header
	Type                MessageType
	Producer            ProducerID
	Destination         Destination
	Transaction         TransactionID
	OriginalDestination Destination
	ID                  MessageID
	GroupID             string
	GroupSequence       int32
	CorrelationID       string
	Persistent          bool
	Expiration          int64 // Unix milliseconds; 0 is never
	Priority            byte
	ReplyTo             Destination
	Timestamp           int64 // Unix milliseconds
	JMSType             string
	Content             []byte    // see Body and SetBody
	Properties          []byte    // see DecodeMap and AppendMap
	Advisory            Structure // what an advisory message is about
	Compressed          bool
	Redeliveries        int32
	UserID              string
	FirstInGroup        bool
}

// WindowBytes is what the Java client counts for the message against its producer's window.
func (m *Message) WindowBytes() int32 { return int32(1024 + len(m.Properties) + len(m.Content)) }

func (m *Message) kind() byte { return byte(m.Type) }

func (m *Message) code(c *coder) {
	m.Header.code(c)
	c.producerID(&m.Producer)
	c.destination(&m.Destination)
	c.transactionID(&m.Transaction)
	c.destination(&m.OriginalDestination)
	c.messageID(&m.ID)
	c.transactionID(new(TransactionID)) // the original one
	c.string(&m.GroupID)
	c.int32(&m.GroupSequence)
	c.string(&m.CorrelationID)
	c.bool(&m.Persistent)
	c.int64(&m.Expiration)
	c.byte(&m.Priority)
	c.destination(&m.ReplyTo)
	c.int64(&m.Timestamp)
	c.string(&m.JMSType)
	c.bytes(&m.Content)
	c.bytes(&m.Properties)
	c.object(&m.Advisory)
	c.consumerID(new(ConsumerID)) // the target
	c.bool(&m.Compressed)
	c.int32(&m.Redeliveries)
	c.unusedArray()  // broker path
	c.unusedBytes(8) // arrival
	c.string(&m.UserID)
	c.unusedBytes(2)     // came over a bridge, droppable
	c.unusedArray()      // cluster
	c.unusedBytes(8 + 8) // times in and out of the broker
	c.bool(&m.FirstInGroup)
	if m.Type == BlobMessage {
		c.unusedString() // URL
		c.unusedString() // media type
		c.unusedBytes(1) // deleted by the broker
	}
}
