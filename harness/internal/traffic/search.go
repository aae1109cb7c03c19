package traffic

import (
	"context"
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
)

// A search gives each place this many quiet periods to produce a message.
const searchFactor = 4

// A place is a queue on one node, where a missing message might be stuck.
type place struct {
	End
	node *stack.Node
}

// places lists the stream's queues on every node that has no consumer of them.
// The senders' nodes come first: in a network, a search makes demand, and one
// further along would draw the messages away from where they were stuck.
func (t *Traffic) places() (places []place) {
	add := func(end End, nodes stack.Group) {
		for _, node := range nodes {
			listed := slices.ContainsFunc(places, func(p place) bool { return p.node == node && p.Destination == end.Destination })
			consumed := end.Destination == t.Receive.Destination && t.ledger.consumedOn(node.Name)
			if end.Destination.Kind == client.Queue && !listed && !consumed {
				places = append(places, place{end, node})
			}
		}
	}
	add(t.Send, t.Send.Nodes)
	add(t.Receive, t.Receive.Nodes)
	add(t.Send, slices.DeleteFunc(t.stack.All(), func(n *stack.Node) bool { return slices.Contains(t.Receive.Nodes, n) }))
	return places
}

// search tells stuck messages from lost ones. The consumers must have stopped,
// or what it dislodges could reach them and hide that it was stuck.
func (t *Traffic) search(ctx context.Context, places []place) {
	for _, p := range places {
		if t.ledger.snapshot().backlog == 0 {
			return
		}
		// A node that does not serve, such as a standby, has nothing to find.
		_ = t.searchPlace(ctx, p)
	}
}

func (t *Traffic) searchPlace(ctx context.Context, p place) error {
	p.Nodes = stack.Group{p.node}
	r, err := p.route(t.Timeout)
	if err != nil {
		return err
	}
	conn, err := r.endpoints[0].Dial(ctx, r.options)
	if err != nil {
		return err
	}
	defer conn.Close()

	progressed := make(chan struct{}, 1)
	deliver := func(d client.Delivery) {
		if id := messageID(d.Message); d.Properties[streamProperty] == t.Stream && t.ledger.writeOff(id) {
			t.recorder.Found(t.Stream, id, p.node.Name)
			signal(progressed)
		}
		_ = conn.Ack(d, func(error) {}) // It only makes room for the next.
	}
	err = client.Await(func(done func(error)) error { return conn.Subscribe(p.Destination, maxPrefetch, deliver, done) })
	for err == nil && t.ledger.snapshot().backlog > 0 {
		select {
		case <-progressed:
		case <-time.After(searchFactor * t.Quiet):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}
