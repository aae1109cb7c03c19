package wire

import (
	"bufio"
	"bytes"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/internal/fuzztest"
)

type performative interface {
	Encode(*Encoder)
	Decode(*Decoder)
}

func frameOf(p performative) []byte {
	var e Encoder
	p.Encode(e.StartFrame())
	return e.Frame(AMQPLayer, 0, 0)
}

// parse returns nil for anything but a valid performative.
func parse(frame []byte) performative {
	r := Reader{In: bufio.NewReaderSize(bytes.NewReader(frame), 64), MaxBytes: 100 << 20}
	_, body, err := r.Next(AMQPLayer)
	if err != nil {
		return nil
	}
	d := NewDecoder(body)
	p := map[Descriptor]performative{
		OpenFrame: &Open{}, BeginFrame: &Begin{}, AttachFrame: &Attach{}, FlowFrame: &Flow{}, TransferFrame: &Transfer{},
		DispositionFrame: &Disposition{}, DetachFrame: &Detach{}, CloseFrame: &Ending{Frame: CloseFrame},
	}[d.Descriptor()]
	if p == nil {
		return nil
	}
	if p.Decode(&d); d.Err() != nil {
		return nil
	}
	return p
}

var examples = []performative{
	&Open{ContainerID: "c", MaxFrameBytes: 512, ChannelMax: 300, IdleMillis: 1},
	&Begin{RemoteChannel: Some(0), NextOutgoingID: 1, IncomingWindow: 2, OutgoingWindow: 3, HandleMax: 1 << 31},
	&Attach{
		Name: "l", Handle: 1, SenderMode: SendSettled, ReceiverMode: SettleSecond, InitialDeliveryCount: 4, MaxMessageBytes: 1 << 40,
		Target: &Terminus{Coordinator: true, Capabilities: []string{"a", "b"}},
		Source: &Terminus{
			Address: "q", Durability: 2, ExpiryPolicy: "never", Dynamic: true, DistributionMode: "copy", SelectorKey: "s",
			Selector: "a = 1", NoLocalKey: "n", DefaultOutcome: State{Outcome: Modified, Failed: true}, Outcomes: []string{"o"},
		},
	},
	&Flow{NextIncomingID: 1, IncomingWindow: 2, Handle: Some(0), DeliveryCount: 3, Credit: Some(0), Drain: true, Echo: true},
	&Transfer{Handle: 1, DeliveryID: Some(70000), More: true, Aborted: true, State: State{Transactional: true, TxnID: "t"}},
	&Disposition{Role: Receiver, First: 1, Last: 9, State: State{Outcome: Rejected, Error: Errorf(NotFound, "gone")}},
	&Detach{Handle: 2, Closed: true},
	&Ending{Frame: CloseFrame, Error: Errorf(IllegalState, "no")},
}

func TestPerformativesMakeTheRoundTrip(t *testing.T) {
	for _, p := range examples {
		assert.DeepEqual(t, parse(frameOf(p)), p)
	}
}

func TestDescriptorMayBeANameAndFieldsMayBeLeftOff(t *testing.T) {
	d := NewDecoder([]byte("\x00\xa3\x0eamqp:open:list\xc0\x04\x01\xa1\x01c"))
	assert.Equal(t, d.Descriptor(), OpenFrame)
	var p Open
	p.Decode(&d)
	assert.NilError(t, d.Err())
	assert.DeepEqual(t, p, Open{ContainerID: "c", MaxFrameBytes: 1<<32 - 1, ChannelMax: 1<<16 - 1})
}

func TestAnyErrorFitsTheSmallestFrame(t *testing.T) {
	long := Errorf(TransferLimitExceeded, "%01000d", 0)
	state := State{Transactional: true, TxnID: "12345678", Outcome: Rejected, Error: long}
	assert.Assert(t, len(frameOf(&Disposition{First: 1 << 31, State: state})) <= MinFrameBytes)
}

// FuzzFrame checks that the broker can read whatever it echoes of a frame.
func FuzzFrame(f *testing.F) {
	for _, p := range examples {
		f.Add(frameOf(p))
	}
	f.Add([]byte("\x06\x00\x00\x00\x02\x00\x00\x00 announced and never sent"))
	f.Fuzz(func(t *testing.T, frame []byte) {
		var p performative
		fuzztest.AssertFrugal(t, len(frame), 0, func() { p = parse(frame) })
		if p != nil {
			echoed := parse(frameOf(p))
			assert.Assert(t, echoed != nil)
			assert.DeepEqual(t, parse(frameOf(echoed)), echoed)
		}
	})
}

func FuzzControl(f *testing.F) {
	f.Add([]byte("\x00\x53\x70\x45\x00\x53\x77\x00\x53\x32\xc0\x05\x02\xa0\x01t\x41"))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		c, err := DecodeControl(encoded)
		assert.Assert(t, err != nil || c.Kind == Declare || c.Kind == Discharge)
	})
}
