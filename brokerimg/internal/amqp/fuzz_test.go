package amqp_test

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp"
	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport/transporttest"
)

func FuzzConversation(f *testing.F) {
	m, err := text("kept").MarshalBinary()
	assert.NilError(f, err)
	const saslInit = "\x00\x00\x00\x1b\x02\x01\x00\x00" + "\x00\x53\x41\xc0\x0e\x02\xa3\x05PLAIN\xa0\x04\x00u\x00p"
	conversation := []byte(wire.SASLHeader + saslInit + wire.AMQPHeader)
	say := func(p performative, payload ...byte) { conversation = append(conversation, frameOf(0, p, payload)...) }
	say(&wire.Open{ContainerID: "c", MaxFrameBytes: wire.MinFrameBytes})
	say(&wire.Begin{IncomingWindow: 1})
	say(&wire.Attach{Handle: 0, Role: wire.Sender, Target: &wire.Terminus{Address: "q"}})
	say(&wire.Attach{Handle: 1, Role: wire.Sender, Target: &wire.Terminus{Coordinator: true}})
	say(&wire.Attach{Handle: 2, Role: wire.Receiver, Source: &wire.Terminus{Address: "q", SelectorKey: "s", Selector: "a IS NULL"}})
	say(&wire.Flow{IncomingWindow: 1, Handle: wire.Some(2), Credit: wire.Some(1), Drain: true, Echo: true})
	say(&wire.Transfer{DeliveryID: wire.Some(0), More: true}, m[:4]...)
	say(&wire.Transfer{}, m[4:]...)
	say(&wire.Transfer{Handle: 1, DeliveryID: wire.Some(1)}, control(wire.Declare, func(*wire.Encoder) {})...)
	say(&wire.Disposition{Role: wire.Receiver, Settled: true, State: wire.State{Outcome: wire.Released}})
	say(&wire.Detach{Handle: 2, Closed: true})
	say(&wire.Ending{Frame: wire.CloseFrame})
	transporttest.Fuzz(f, amqp.Protocol, conversation)
}
