package amqp_test

import (
	"testing"

	"github.com/Azure/go-amqp"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
)

func TestFramesAfterDetachAreDropped(t *testing.T) {
	r := openRaw(t, servertest.Start(t), "client")
	queue := wire.Terminus{Address: "queue"}
	r.consumer(0, queue, 1)
	r.producer(1, queue)
	r.producer(2, queue)
	r.detach(0, true)
	r.detach(1, true)

	r.write(&wire.Flow{IncomingWindow: wide, Handle: wire.Some(0), Credit: wire.Some(1)})
	r.transfer(wire.Transfer{Handle: 1}, r.encode(amqp.NewMessage([]byte("dropped"))))
	r.write(&wire.Detach{Handle: 1, Closed: true})
	// The dropped transfer still counts in the session's window.
	assert.Equal(t, r.echo(wire.Flow{IncomingWindow: wide}).NextIncomingID, uint32(1))

	outcome := r.request(2, wire.State{}, r.encode(amqp.NewMessage([]byte("accepted")))).Outcome
	assert.Equal(t, outcome, wire.Accepted)
	r.consumer(0, queue, 1)
	_, received := r.receive()
	assert.Equal(t, string(received.GetData()), "accepted")

	r.write(&wire.Flow{IncomingWindow: wide, Handle: wire.Some(3)})
	assertError(t, r.awaitClose(), wire.UnattachedHandle, "handle 3 of channel 0")
}
