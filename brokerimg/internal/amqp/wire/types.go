// Package wire reads and writes AMQP 1.0: its type system, frames and performatives. It keeps no
// protocol state.
//
// Decoding never recurses and never allocates by a count that the peer states, so the cost of a frame
// is bounded by its size.
package wire

// Code is a format code: the first byte of an encoded value. Its high four bits give the value's width.
type Code byte

// The format codes.
const (
	Described  Code = 0x00
	Null       Code = 0x40
	True       Code = 0x41
	False      Code = 0x42
	Uint0      Code = 0x43
	Ulong0     Code = 0x44
	List0      Code = 0x45
	Ubyte      Code = 0x50
	Byte       Code = 0x51
	SmallUint  Code = 0x52
	SmallUlong Code = 0x53
	SmallInt   Code = 0x54
	SmallLong  Code = 0x55
	Boolean    Code = 0x56
	Ushort     Code = 0x60
	Short      Code = 0x61
	Uint       Code = 0x70
	Int        Code = 0x71
	Float      Code = 0x72
	Char       Code = 0x73
	Ulong      Code = 0x80
	Long       Code = 0x81
	Double     Code = 0x82
	Timestamp  Code = 0x83
	UUID       Code = 0x98
	Binary8    Code = 0xa0
	String8    Code = 0xa1
	Symbol8    Code = 0xa3
	Binary     Code = 0xb0
	String     Code = 0xb1
	Symbol     Code = 0xb3
	List8      Code = 0xc0
	Map8       Code = 0xc1
	List       Code = 0xd0
	Map        Code = 0xd1
	Array8     Code = 0xe0
	Array      Code = 0xf0
)

// Type returns the code that stands for all encodings of c's type: the widest.
func (c Code) Type() Code {
	switch c {
	case True, False:
		return Boolean
	case Uint0, SmallUint:
		return Uint
	case Ulong0, SmallUlong:
		return Ulong
	case SmallInt:
		return Int
	case SmallLong:
		return Long
	case List0:
		return List
	case Binary8, String8, Symbol8, List8, Map8, Array8:
		return c + 0x10
	}
	return c
}

// Descriptor says what a described value means.
type Descriptor uint64

// The descriptors.
const (
	// Absent stands for null where a described value may be.
	Absent Descriptor = 0
	// Unknown stands for a name or number that means nothing here.
	Unknown Descriptor = 1<<64 - 1

	OpenFrame        Descriptor = 0x10
	BeginFrame       Descriptor = 0x11
	AttachFrame      Descriptor = 0x12
	FlowFrame        Descriptor = 0x13
	TransferFrame    Descriptor = 0x14
	DispositionFrame Descriptor = 0x15
	DetachFrame      Descriptor = 0x16
	EndFrame         Descriptor = 0x17
	CloseFrame       Descriptor = 0x18
	errorList        Descriptor = 0x1d

	Received           Descriptor = 0x23
	Accepted           Descriptor = 0x24
	Rejected           Descriptor = 0x25
	Released           Descriptor = 0x26
	Modified           Descriptor = 0x27
	sourceList         Descriptor = 0x28
	targetList         Descriptor = 0x29
	deleteOnClose      Descriptor = 0x2b
	coordinatorList    Descriptor = 0x30
	Declare            Descriptor = 0x31
	Discharge          Descriptor = 0x32
	Declared           Descriptor = 0x33
	transactionalState Descriptor = 0x34

	SASLMechanisms Descriptor = 0x40
	SASLInit       Descriptor = 0x41
	SASLChallenge  Descriptor = 0x42
	SASLResponse   Descriptor = 0x43
	SASLOutcome    Descriptor = 0x44

	HeaderSection         Descriptor = 0x70
	DeliveryAnnotations   Descriptor = 0x71
	MessageAnnotations    Descriptor = 0x72
	PropertiesSection     Descriptor = 0x73
	ApplicationProperties Descriptor = 0x74
	DataSection           Descriptor = 0x75
	SequenceSection       Descriptor = 0x76
	ValueSection          Descriptor = 0x77
	FooterSection         Descriptor = 0x78

	noLocalFilter  Descriptor = 0x468c_0000_0003
	selectorFilter Descriptor = 0x468c_0000_0004
)

// descriptorNames lets a peer spell a descriptor out.
var descriptorNames = map[string]Descriptor{
	"amqp:open:list": OpenFrame, "amqp:begin:list": BeginFrame, "amqp:attach:list": AttachFrame,
	"amqp:flow:list": FlowFrame, "amqp:transfer:list": TransferFrame, "amqp:disposition:list": DispositionFrame,
	"amqp:detach:list": DetachFrame, "amqp:end:list": EndFrame, "amqp:close:list": CloseFrame,
	"amqp:error:list": errorList, "amqp:received:list": Received, "amqp:accepted:list": Accepted,
	"amqp:rejected:list": Rejected, "amqp:released:list": Released, "amqp:modified:list": Modified,
	"amqp:source:list": sourceList, "amqp:target:list": targetList, "amqp:coordinator:list": coordinatorList,
	"amqp:declare:list": Declare, "amqp:discharge:list": Discharge, "amqp:declared:list": Declared,
	"amqp:transactional-state:list": transactionalState,
	"amqp:sasl-init:list":           SASLInit, "amqp:sasl-response:list": SASLResponse,
	"amqp:header:list": HeaderSection, "amqp:delivery-annotations:map": DeliveryAnnotations,
	"amqp:message-annotations:map": MessageAnnotations, "amqp:properties:list": PropertiesSection,
	"amqp:application-properties:map": ApplicationProperties, "amqp:data:binary": DataSection,
	"amqp:amqp-sequence:list": SequenceSection, "amqp:amqp-value:*": ValueSection, "amqp:footer:map": FooterSection,
	"apache.org:no-local-filter:list": noLocalFilter, "apache.org:selector-filter:string": selectorFilter,
}

// Optional is an unsigned field for which null differs from 0.
type Optional struct {
	Value uint32
	Set   bool
}

// Some returns an Optional that is set.
func Some(value uint32) Optional { return Optional{value, true} }

// Or returns the value if it is set, and otherwise fallback.
func (o Optional) Or(fallback uint32) uint32 {
	if o.Set {
		return o.Value
	}
	return fallback
}
