package traffic

import (
	"sync/atomic"
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

const probeInterval = 20 * time.Millisecond

// startProbes keeps asking each node, over a connection of its own, to confirm
// a persistent message. Failover clients stay on one node, and so would never
// see a second one that is active too.
func (t *Traffic) startProbes() {
	queue := client.Destination{Kind: client.Queue, Name: "mqchaos.probe." + t.Stream}
	t.recorder.Stream(history.Stream{Name: queue.Name, SendTo: queue.String(), Probe: true})
	t.recorder.Exclusive(t.rivals().Names()...)

	// A probe waits out a freeze: what a node confirms as it thaws matters most.
	options := t.sending.options
	options.Timeout, options.SendTimeout = max(options.Timeout, t.stack.Patience), 0
	var ids atomic.Uint64
	for _, endpoint := range t.probing.endpoints {
		who := history.Client{Stream: queue.Name, Name: "probe-" + endpoint.Node.Name, Role: history.Producer}
		t.running.Go(func() {
			t.stayConnected(who, route{[]stack.Endpoint{endpoint}, options}, func(l link) error { return t.probe(l, queue, &ids) })
		})
	}
}

func (c Config) rivals() stack.Group {
	if len(c.Rivals) > 0 {
		return c.Rivals
	}
	return c.Send.Nodes
}

func (t *Traffic) probe(l link, queue client.Destination, ids *atomic.Uint64) error {
	// Probes are thrown away as they arrive, lest they fill the broker. That is
	// best effort, and a broken connection shows in the next send.
	ignore := func(error) {}
	_ = l.Subscribe(queue, 100, func(d client.Delivery) { _ = l.Ack(d, ignore) }, ignore)

	answered := make(chan struct{}, 1)
	for l.Err() == nil && wait.Sleep(t.alive, probeInterval) == nil {
		message, entry := newProbe(queue.Name, ids.Add(1))
		l.send(queue, message, entry, func(error) { signal(answered) })
		<-answered
	}
	return l.Err()
}

// newProbe names its stream, so that as a dead letter it is not taken for the traffic's.
func newProbe(stream string, id uint64) (client.Message, history.Message) {
	message, entry := newMessage(id, 0, true)
	message.Properties[streamProperty] = stream
	return message, entry
}
