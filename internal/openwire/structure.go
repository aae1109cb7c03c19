package openwire

// A Structure is anything that has a type byte: a command, an id or a destination.
type Structure interface {
	kind() byte
	code(*coder)
}

// A Command is a structure that can fill a frame.
type Command interface {
	Structure
	Head() *Header
}

// Header starts every command but WireFormatInfo.
type Header struct {
	CommandID int32
	// ResponseRequired asks for a Response or ExceptionResponse that names CommandID.
	ResponseRequired bool
}

// Head returns the command's header.
func (h *Header) Head() *Header { return h }

func (h *Header) code(c *coder) {
	c.int32(&h.CommandID)
	c.bool(&h.ResponseRequired)
}

// The type bytes, apart from those of messages and destinations.
const (
	kindNull                   = 0
	kindWireFormatInfo         = 1
	kindBrokerInfo             = 2
	kindConnectionInfo         = 3
	kindSessionInfo            = 4
	kindConsumerInfo           = 5
	kindProducerInfo           = 6
	kindTransactionInfo        = 7
	kindDestinationInfo        = 8
	kindRemoveSubscriptionInfo = 9
	kindKeepAliveInfo          = 10
	kindShutdownInfo           = 11
	kindRemoveInfo             = 12
	kindConnectionError        = 16
	kindConsumerControl        = 17
	kindConnectionControl      = 18
	kindProducerAck            = 19
	kindMessagePull            = 20
	kindMessageDispatch        = 21
	kindMessageAck             = 22
	kindResponse               = 30
	kindExceptionResponse      = 31
	kindBridgeFilter           = 91
	kindMessageID              = 110
	kindLocalTransactionID     = 111
	kindXATransactionID        = 112
	kindConnectionID           = 120
	kindSessionID              = 121
	kindConsumerID             = 122
	kindProducerID             = 123
	kindBrokerID               = 124
)

var constructors = map[byte]func() Structure{
	kindWireFormatInfo:         construct[WireFormatInfo],
	kindBrokerInfo:             construct[BrokerInfo],
	kindConnectionInfo:         construct[ConnectionInfo],
	kindSessionInfo:            construct[SessionInfo],
	kindConsumerInfo:           construct[ConsumerInfo],
	kindProducerInfo:           construct[ProducerInfo],
	kindTransactionInfo:        construct[TransactionInfo],
	kindDestinationInfo:        construct[DestinationInfo],
	kindRemoveSubscriptionInfo: construct[RemoveSubscriptionInfo],
	kindKeepAliveInfo:          construct[KeepAliveInfo],
	kindShutdownInfo:           construct[ShutdownInfo],
	kindRemoveInfo:             construct[RemoveInfo],
	kindConnectionError:        construct[ConnectionError],
	kindConsumerControl:        construct[ConsumerControl],
	kindConnectionControl:      construct[ConnectionControl],
	kindProducerAck:            construct[ProducerAck],
	kindMessagePull:            construct[MessagePull],
	kindExceptionResponse:      construct[ExceptionResponse],
	kindBridgeFilter:           construct[bridgeFilter],
	kindConnectionID:           construct[ConnectionID],
	kindSessionID:              construct[SessionID],
	kindConsumerID:             construct[ConsumerID],
	kindProducerID:             construct[ProducerID],
	kindBrokerID:               construct[BrokerID],
}

func construct[T any, P interface {
	*T
	Structure
}]() Structure {
	return P(new(T))
}

// newStructure returns nil for a type that cannot stand in a field of open type.
func newStructure(kind byte) Structure {
	if isMessage(kind) {
		return &Message{Type: MessageType(kind)}
	}
	if constructor := constructors[kind]; constructor != nil {
		return constructor()
	}
	return nil
}

// nested codes what comes before a nested structure's fields: whether it is there, and its type, which
// must lie between first and last. It returns the type, or kindNull if no fields follow.
func (c *coder) nested(present bool, kind, first, last byte) byte {
	if !c.flag(present) {
		return kindNull
	}
	if c.byte(&kind); kind < first || kind > last {
		c.failf("a field cannot hold type %d", int(kind))
		return kindNull
	}
	return kind
}

// holds is nested for a field of one type.
func (c *coder) holds(present bool, kind byte) bool {
	return c.nested(present, kind, kind, kind) == kind
}

// object codes a field of open type.
func (c *coder) object(s *Structure) {
	var kind byte
	if *s != nil {
		kind = (*s).kind()
	}
	if kind = c.nested(*s != nil, kind, kindWireFormatInfo, kindBrokerID); kind == kindNull {
		return
	}
	if c.reading {
		if *s = newStructure(kind); *s == nil {
			c.failf("a field cannot hold type %d", int(kind))
			return
		}
	}
	if c.enter() {
		(*s).code(c)
		c.leave()
	}
}

// bridgeFilter comes inside the advisory for a consumer of an ActiveMQ network bridge.
type bridgeFilter struct{}

func (*bridgeFilter) kind() byte { return kindBridgeFilter }

func (*bridgeFilter) code(c *coder) {
	c.unusedObject()     // the broker
	c.unusedBytes(4 + 4) // two hop limits
}
