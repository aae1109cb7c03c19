package wire

import "math"

// A performative has the fields that a broker acts on. Its Decode starts after the descriptor, and its
// Encode writes one.

// Role says which end of a link a peer is.
type Role bool

// The roles.
const (
	Sender   Role = false
	Receiver Role = true
)

// The settlement modes. The first three are a sender's, and the others a receiver's.
const (
	SendUnsettled = 0
	SendSettled   = 1
	SendMixed     = 2

	SettleFirst  = 0
	SettleSecond = 1
)

// Open starts a connection.
type Open struct {
	ContainerID   string
	MaxFrameBytes uint32
	ChannelMax    uint16
	IdleMillis    uint32
	// These are written and not read.
	Offered    []string
	Properties [][2]string
	// Refused warns that a Close with the reason follows.
	Refused bool
}

// Decode reads the fields.
func (p *Open) Decode(d *Decoder) {
	defer d.Leave(d.EnterList())
	p.ContainerID = d.Text()
	d.Skip(1) // hostname
	p.MaxFrameBytes = d.Optional().Or(math.MaxUint32)
	p.ChannelMax = uint16(d.Optional().Or(math.MaxUint16))
	p.IdleMillis = d.Uint()
}

// Encode writes the performative.
func (p *Open) Encode(e *Encoder) {
	defer e.End(e.Describe(OpenFrame).List())
	e.Text(String, p.ContainerID)
	e.Null() // hostname
	e.Uint(p.MaxFrameBytes)
	e.Ushort(p.ChannelMax)
	e.Optional(Optional{p.IdleMillis, p.IdleMillis > 0})
	e.Null() // outgoing-locales
	e.Null() // incoming-locales
	e.Symbols(p.Offered)
	e.Null() // desired-capabilities
	defer e.End(e.Map())
	for _, property := range p.Properties {
		e.Text(Symbol, property[0])
		e.Text(String, property[1])
	}
	if p.Refused {
		e.Text(Symbol, "amqp:connection-establishment-failed")
		e.Bool(true)
	}
}

// Begin starts a session.
type Begin struct {
	RemoteChannel                                             Optional
	NextOutgoingID, IncomingWindow, OutgoingWindow, HandleMax uint32
}

// Decode reads the fields.
func (p *Begin) Decode(d *Decoder) {
	defer d.Leave(d.EnterList())
	p.RemoteChannel = d.Optional()
	p.NextOutgoingID = d.Require("next-outgoing-id").Uint()
	p.IncomingWindow = d.Require("incoming-window").Uint()
	p.OutgoingWindow = d.Uint()
	p.HandleMax = d.Optional().Or(math.MaxUint32)
}

// Encode writes the performative.
func (p *Begin) Encode(e *Encoder) {
	defer e.End(e.Describe(BeginFrame).List())
	if p.RemoteChannel.Set {
		e.Ushort(uint16(p.RemoteChannel.Value))
	} else {
		e.Null()
	}
	e.Uint(p.NextOutgoingID)
	e.Uint(p.IncomingWindow)
	e.Uint(p.OutgoingWindow)
	e.Uint(p.HandleMax)
}

// Attach starts a link.
type Attach struct {
	Name                     string
	Handle                   uint32
	Role                     Role
	SenderMode, ReceiverMode uint8
	Source, Target           *Terminus
	InitialDeliveryCount     uint32
	MaxMessageBytes          uint64 // 0 is no limit
}

// Decode reads the fields.
func (p *Attach) Decode(d *Decoder) {
	defer d.Leave(d.EnterList())
	p.Name = d.Require("name").Text()
	p.Handle = d.Require("handle").Uint()
	p.Role = Role(d.Require("role").Bool())
	senderMode, receiverMode := d.Optional().Or(SendMixed), d.Uint()
	if senderMode > SendMixed || receiverMode > SettleSecond {
		d.Fail("a link has the unknown settlement modes %d and %d", senderMode, receiverMode)
	}
	p.SenderMode, p.ReceiverMode = uint8(senderMode), uint8(receiverMode)
	p.Source, p.Target = decodeTerminus(d), decodeTerminus(d)
	d.Skip(2) // unsettled, incomplete-unsettled
	p.InitialDeliveryCount = d.Uint()
	p.MaxMessageBytes = d.Unsigned()
}

// Encode writes the performative.
func (p *Attach) Encode(e *Encoder) {
	defer e.End(e.Describe(AttachFrame).List())
	e.Text(String, p.Name)
	e.Uint(p.Handle)
	e.Bool(bool(p.Role))
	e.Ubyte(p.SenderMode)
	e.Ubyte(p.ReceiverMode)
	p.Source.encode(e, sourceList)
	p.Target.encode(e, targetList)
	e.Null() // unsettled
	e.Null() // incomplete-unsettled
	e.Optional(Optional{p.InitialDeliveryCount, p.Role == Sender})
	if p.MaxMessageBytes > 0 {
		e.Ulong(p.MaxMessageBytes)
	}
}

// Flow gives the state of a session's windows and, if it has a handle, of a link's credit.
type Flow struct {
	NextIncomingID, IncomingWindow, NextOutgoingID, OutgoingWindow uint32

	Handle        Optional
	DeliveryCount uint32
	Credit        Optional
	Drain, Echo   bool
}

// Decode reads the fields. A peer leaves out a count that it has not been told yet; that reads as 0,
// which is right if the other side starts its counts there.
func (p *Flow) Decode(d *Decoder) {
	defer d.Leave(d.EnterList())
	p.NextIncomingID = d.Uint()
	p.IncomingWindow = d.Require("incoming-window").Uint()
	p.NextOutgoingID, p.OutgoingWindow = d.Uint(), d.Uint()
	p.Handle, p.DeliveryCount, p.Credit = d.Optional(), d.Uint(), d.Optional()
	d.Skip(1) // available
	p.Drain, p.Echo = d.Bool(), d.Bool()
}

// Encode writes the performative.
func (p *Flow) Encode(e *Encoder) {
	defer e.End(e.Describe(FlowFrame).List())
	e.Uint(p.NextIncomingID)
	e.Uint(p.IncomingWindow)
	e.Uint(p.NextOutgoingID)
	e.Uint(p.OutgoingWindow)
	e.Optional(p.Handle)
	e.Optional(Optional{p.DeliveryCount, p.Handle.Set})
	e.Optional(p.Credit)
	e.Null() // available
	e.Bool(p.Drain)
	e.Bool(p.Echo)
}

// Transfer carries a message, or a part of one, in the rest of its frame.
type Transfer struct {
	Handle        uint32
	DeliveryID    Optional
	Format        uint32
	Settled, More bool
	State         State
	Aborted       bool
}

// Decode reads the fields.
func (p *Transfer) Decode(d *Decoder) {
	defer d.Leave(d.EnterList())
	p.Handle = d.Require("handle").Uint()
	p.DeliveryID = d.Optional()
	d.Skip(1) // delivery-tag
	p.Format = d.Uint()
	p.Settled, p.More = d.Bool(), d.Bool()
	d.Skip(1) // rcv-settle-mode
	p.State.decode(d)
	d.Skip(1) // resume
	p.Aborted = d.Bool()
}

// Encode writes the performative. The delivery's id serves as its tag.
func (p *Transfer) Encode(e *Encoder) {
	defer e.End(e.Describe(TransferFrame).List())
	e.Uint(p.Handle)
	e.Optional(p.DeliveryID)
	e.fixed(Binary8, 5, 4<<32|uint64(p.DeliveryID.Value))
	e.Uint(p.Format)
	e.Bool(p.Settled)
	e.Bool(p.More)
	if p.Aborted || p.State != (State{}) {
		e.Null() // rcv-settle-mode
		p.State.encode(e)
		e.Null() // resume
		e.Bool(p.Aborted)
	}
}

// Disposition gives the state of a range of deliveries.
type Disposition struct {
	Role        Role
	First, Last uint32
	Settled     bool
	State       State
}

// Decode reads the fields.
func (p *Disposition) Decode(d *Decoder) {
	defer d.Leave(d.EnterList())
	p.Role = Role(d.Require("role").Bool())
	p.First = d.Require("first").Uint()
	p.Last = d.Optional().Or(p.First)
	p.Settled = d.Bool()
	p.State.decode(d)
}

// Encode writes the performative.
func (p *Disposition) Encode(e *Encoder) {
	defer e.End(e.Describe(DispositionFrame).List())
	e.Bool(bool(p.Role))
	e.Uint(p.First)
	e.Optional(Optional{p.Last, p.Last != p.First})
	e.Bool(p.Settled)
	p.State.encode(e)
}

// Detach ends a link.
type Detach struct {
	Handle uint32
	Closed bool
	Error  *Error
}

// Decode reads the fields.
func (p *Detach) Decode(d *Decoder) {
	defer d.Leave(d.EnterList())
	p.Handle, p.Closed, p.Error = d.Require("handle").Uint(), d.Bool(), decodeError(d)
}

// Encode writes the performative.
func (p *Detach) Encode(e *Encoder) {
	defer e.End(e.Describe(DetachFrame).List())
	e.Uint(p.Handle)
	e.Bool(p.Closed)
	p.Error.encode(e)
}

// Ending is the End of a session or the Close of a connection.
type Ending struct {
	Frame Descriptor
	Error *Error
}

// Decode reads the fields.
func (p *Ending) Decode(d *Decoder) {
	defer d.Leave(d.EnterList())
	p.Error = decodeError(d)
}

// Encode writes the performative.
func (p *Ending) Encode(e *Encoder) {
	defer e.End(e.Describe(p.Frame).List())
	p.Error.encode(e)
}
