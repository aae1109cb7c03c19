package openwire

import "strings"

// The commands that concern a connection as a whole.

// BrokerInfo is a broker's greeting. A broker that opens a network bridge sends one too.
type BrokerInfo struct {
	Header
	ID   BrokerID
	Name string
}

func (*BrokerInfo) kind() byte { return kindBrokerInfo }

func (b *BrokerInfo) code(c *coder) {
	b.Header.code(c)
	if c.holds(b.ID != "", kindBrokerID) {
		b.ID.code(c)
	}
	c.unusedString() // URL
	c.unusedArray()  // peers
	c.string(&b.Name)
	c.unusedBytes(5 + 8) // roles, and a connection's number
	c.unusedString()     // where to upload blobs
	c.unusedString()     // the bridge's settings
}

// ConnectionInfo logs a client in.
type ConnectionInfo struct {
	Header
	ID                       ConnectionID
	ClientID, Password, User string
	// FaultTolerant says that the client uses the failover transport, and Reconnect that this is not
	// its first socket.
	FaultTolerant, Reconnect bool
}

func (*ConnectionInfo) kind() byte { return kindConnectionInfo }

func (i *ConnectionInfo) code(c *coder) {
	i.Header.code(c)
	c.connectionID(&i.ID)
	c.string(&i.ClientID)
	c.string(&i.Password)
	c.string(&i.User)
	c.unusedArray()  // broker path
	c.unusedBytes(3) // master connector, manageable, client master
	c.bool(&i.FaultTolerant)
	c.bool(&i.Reconnect)
	c.unusedString() // client address
}

// SessionInfo opens a session.
type SessionInfo struct {
	Header
	ID SessionID
}

func (*SessionInfo) kind() byte { return kindSessionInfo }

func (i *SessionInfo) code(c *coder) {
	i.Header.code(c)
	if c.holds(i.ID.Connection != "", kindSessionID) {
		i.ID.code(c)
	}
}

// DestinationInfo adds or removes a destination.
type DestinationInfo struct {
	Header
	Connection  ConnectionID
	Destination Destination
	Remove      bool
}

func (*DestinationInfo) kind() byte { return kindDestinationInfo }

func (i *DestinationInfo) code(c *coder) {
	i.Header.code(c)
	c.connectionID(&i.Connection)
	c.destination(&i.Destination)
	c.bool(&i.Remove)
	c.unusedBytes(8) // timeout
	c.unusedArray()  // broker path
}

// The values of RemoveInfo.LastDelivered that are not a message's BrokerSequence.
const (
	NoneDelivered    = -1
	UnknownDelivered = -2
)

// RemoveInfo closes a connection, session, consumer or producer, and all that belongs to it.
type RemoveInfo struct {
	Header
	ID Structure
	// LastDelivered is the BrokerSequence of the last message that the application saw.
	LastDelivered int64
}

func (*RemoveInfo) kind() byte { return kindRemoveInfo }

func (i *RemoveInfo) code(c *coder) {
	i.Header.code(c)
	c.object(&i.ID)
	c.int64(&i.LastDelivered)
}

// TransactionStep says what a TransactionInfo does. The values not named here belong to XA.
type TransactionStep byte

// The steps of a local transaction.
const (
	Begin    TransactionStep = 0
	Commit   TransactionStep = 2
	Rollback TransactionStep = 4
)

// TransactionInfo begins or ends a transaction.
type TransactionInfo struct {
	Header
	Connection ConnectionID
	ID         TransactionID
	Step       TransactionStep
}

func (*TransactionInfo) kind() byte { return kindTransactionInfo }

func (i *TransactionInfo) code(c *coder) {
	i.Header.code(c)
	c.connectionID(&i.Connection)
	c.transactionID(&i.ID)
	c.byte((*byte)(&i.Step))
}

// KeepAliveInfo fills a silence. If it requires a response, that is another KeepAliveInfo.
type KeepAliveInfo struct{ Header }

func (*KeepAliveInfo) kind() byte { return kindKeepAliveInfo }

// ShutdownInfo is the last command on a socket.
type ShutdownInfo struct{ Header }

func (*ShutdownInfo) kind() byte { return kindShutdownInfo }

// ConnectionControl is a broker's advice to a failover client. Its content is dropped.
type ConnectionControl struct{ Header }

func (*ConnectionControl) kind() byte { return kindConnectionControl }

func (i *ConnectionControl) code(c *coder) {
	var token []byte
	i.Header.code(c)
	c.unusedBytes(5) // close, exit, fault tolerant, resume, suspend
	c.unusedString() // the cluster's brokers
	c.unusedString() // where to reconnect
	c.unusedBytes(1) // rebalance
	c.bytes(&token)
}

// Response says that a command succeeded.
type Response struct {
	Header
	CorrelationID int32
}

func (*Response) kind() byte { return kindResponse }

func (r *Response) code(c *coder) {
	r.Header.code(c)
	c.int32(&r.CorrelationID)
}

// ExceptionResponse says that a command failed.
type ExceptionResponse struct {
	Response
	Exception Exception
}

func (*ExceptionResponse) kind() byte { return kindExceptionResponse }

func (r *ExceptionResponse) code(c *coder) {
	r.Response.code(c)
	c.exception(&r.Exception)
}

// ConnectionError reports the failure of a command that required no response.
type ConnectionError struct {
	Header
	Exception  Exception
	Connection ConnectionID
}

func (*ConnectionError) kind() byte { return kindConnectionError }

func (e *ConnectionError) code(c *coder) {
	e.Header.code(c)
	c.exception(&e.Exception)
	c.connectionID(&e.Connection)
}

// Exception is a Java exception as text. The zero value is none.
type Exception struct{ Class, Message string }

func (e Exception) Error() string { return e.Class + ": " + e.Message }

// IsSecurity reports whether the broker rejected the credentials, or denied a permission.
func (e Exception) IsSecurity() bool { return strings.HasSuffix(e.Class, "SecurityException") }

// IsResourceLimit reports whether the broker refused a message for want of space.
func (e Exception) IsResourceLimit() bool {
	return strings.HasSuffix(e.Class, ".ResourceAllocationException")
}

func (c *coder) exception(e *Exception) {
	if c.flag(*e != Exception{}) {
		c.string(&e.Class)
		c.string(&e.Message)
	}
}
