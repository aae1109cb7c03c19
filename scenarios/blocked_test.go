package scenarios

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/poll"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
)

// stalled is how long a producer must get nowhere to count as blocked.
const stalled = 500 * time.Millisecond

// A blocked producer holds up nothing but itself, and loses nothing.
func TestBlockedProducer(t *testing.T) {
	t.Parallel()
	stack := upWithAMQP(t, "flow-control")
	stories := subtests{t: t, stack: stack}
	stories.runOverBoth("its connection still works", blockedConnectionStillWorks)
	stories.run("anonymous sender", anonymousSenderIsHeld)
	stories.Wait()

	t.Run("failover", func(t *testing.T) { failoverWhileBlocked(t, stack.For(t)) })
}

// While a send waits, another queue flows on the same connection and on others,
// and a consumer on the same connection can make the room.
func blockedConnectionStillWorks(t *testing.T, stack *harness.Stack, protocol client.Protocol) {
	pair, queue := stack.Nodes(patientPair...), harness.Queue("foo."+ownName(t))
	node := pair.Active()
	fillQueue(t, stack, node, queue)
	s := openSession(t, stack, node, protocol)
	outcome := make(chan error, 1)
	assert.NilError(t, s.Send(queue, persistent("fourth"), func(err error) { outcome <- err }))

	s.subscribe(harness.Queue(ownName(t) + ".beside")).expectNoMore()
	others := stack.Traffic(harness.Queue(ownName(t)), harness.Via(pair, protocol), harness.Messages(50))
	others.Verify(check.NoFaults())
	assert.Equal(t, len(outcome), 0, "the send did not wait")

	in := s.subscribe(queue)
	s.ack(in.expect(filler))
	s.ack(in.expect(filler))
	s.ack(in.expect("fourth"))
	assert.NilError(t, <-outcome)
}

// A link with no address of its own runs out of credit like any other, and gets it back.
func anonymousSenderIsHeld(t *testing.T, stack *harness.Stack) {
	needsAMQP(t)
	const credit, total = 1000, 1200
	node, queue := stack.Nodes(patientPair...).Active(), harness.Queue("foo.anonymous")
	full := fillQueue(t, stack, node, queue)
	sender, err := openGoAMQP(t, stack, node).NewSender(t.Context(), "", nil)
	assert.NilError(t, err)

	var written atomic.Int64
	ctx, cancel := context.WithTimeout(t.Context(), 2*longEnough)
	defer cancel()
	receipts := make(chan goamqp.SendReceipt, total)
	go func() {
		defer close(receipts)
		for n := range total {
			message := goamqp.NewMessage([]byte(strconv.Itoa(n)))
			message.Properties = &goamqp.MessageProperties{To: &queue.Name}
			receipt, err := sender.SendWithReceipt(ctx, message, nil)
			if err != nil {
				return
			}
			receipts <- receipt
			written.Add(1)
		}
	}()
	poll.WaitOn(t, func(poll.LogT) poll.Result {
		if n := written.Load(); n < credit {
			return poll.Continue("%d of %d were written", n, credit)
		}
		return poll.Success()
	}, poll.WithTimeout(longEnough))
	first := <-receipts
	waiting, stop := context.WithTimeout(ctx, stalled)
	defer stop()
	_, err = first.Wait(waiting)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Equal(t, written.Load(), int64(credit))

	full.makeRoom()
	in := openSession(t, stack, node, harness.STOMP).open(client.Subscription{From: queue, AutoAck: true})
	for n := range total {
		in.expect(strconv.Itoa(n))
	}
	for receipt := range receipts {
		state, err := receipt.Wait(ctx)
		assert.NilError(t, err)
		assert.DeepEqual(t, state, &goamqp.StateAccepted{})
	}
}

// The master dies while producers wait for room. The standby knows that the
// queues are full, so they wait again, and in the end every message arrives.
func failoverWhileBlocked(t *testing.T, stack *harness.Stack) {
	pair := stack.Nodes(patientPair...)
	var streams []*harness.Traffic
	for _, protocol := range servedProtocols(t) {
		streams = append(streams, stack.Traffic(harness.Queue("foo.failover."+protocol.Name()), harness.Via(pair, protocol),
			harness.Messages(10), harness.BodySize(len(filler)), harness.HoldConsumers(),
			harness.SendTimeout(harness.Forever), harness.Timeout(longEnough)))
	}
	for _, sends := range streams {
		sends.AwaitConfirmed(2 - sends.Confirmed())
		sends.AwaitBlocked(stalled)
	}

	pair.Active().Kill()

	for _, sends := range streams {
		_ = sends.AwaitUnknown(1) // The reason is whatever the kill did to the socket.
		sends.AwaitBlocked(stalled)
		assert.Equal(t, sends.Confirmed(), 2)
		assert.Equal(t, sends.Connections(), 2)
		sends.Release()
		sends.AwaitResumed()
		result := sends.Verify(check.NoDuplicates(), check.InOrder())
		assert.Equal(t, result.Counts.Delivered, 10)
	}
}
