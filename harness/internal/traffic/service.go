package traffic

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// A service passes on nothing but the id, so a drain marker must be an ordinary
// message. Its id is this, plus its node's place among the senders', which
// still fits a signed 32-bit column.
const firstMarkerID = 2_000_000_000

// DefaultQuiet is longer through a service, which may batch its work or back off.
func DefaultQuiet(throughService bool) time.Duration {
	if throughService {
		return time.Second
	}
	return 250 * time.Millisecond
}

// throughService reports whether messages pass through the user's own code, which may change all but their id.
func (c Config) throughService() bool { return c.IDFrom != "" || c.Sink != nil }

// disguise makes a marker pass for one of the service's messages.
func (t *Traffic) disguise(marker *client.Message, node string) {
	id := firstMarkerID + uint64(slices.Index(t.Send.Nodes.Names(), node))
	t.fill(marker, id)
	if t.throughService() {
		marker.Properties[idProperty] = strconv.FormatUint(id, 10)
	}
}

// markerOf returns the marker that an id stands for, if any.
func (t *Traffic) markerOf(id uint64) string {
	if place := id - firstMarkerID; id >= firstMarkerID && place < uint64(len(t.Send.Nodes)) {
		return t.Send.Nodes[place].Name
	}
	return ""
}

// identify says what has arrived: a message, a marker, or if it is neither, a stranger.
func (t *Traffic) identify(d client.Delivery) (message history.Delivery, marker string) {
	if t.IDFrom == "" {
		message = history.Delivery{ID: messageID(d.Message), Sum: checksum(d.Message, t.checkedHeaders...), Redelivered: d.Redelivered}
		if stream := d.Properties[streamProperty]; stream != t.Stream {
			message.Stream = stream
		}
		return message, d.Properties[markerProperty]
	}
	if d.Properties[markerProperty] == competitorMarker { // It was sent past the service.
		return history.Delivery{}, competitorMarker
	}
	id, err := t.findID(d.Message)
	if err == nil {
		t.idFound.Store(true)
	} else if !t.idFound.Load() { // More likely a mistake in IDFrom than a phantom.
		t.abort(fmt.Errorf("the first message on %s has no id at %s: %w", t.Receive.Destination, t.IDFrom, err))
	}
	if marker = t.markerOf(id); marker != "" {
		id = 0
	}
	return history.Delivery{ID: id, Redelivered: d.Redelivered}, marker
}

// AwaitFlowing waits until a message has come all the way. It fails at once if the first send is refused.
func (t *Traffic) AwaitFlowing(ctx context.Context) error {
	return t.wrap(t.await(ctx, countNothing, func(now progress) error {
		switch {
		case now.Confirmed == 0 && now.Refused > 0:
			t.abort(fmt.Errorf("the first send was %w", now.refusal))
			return now.refusal
		case now.Confirmed == 0:
			return wait.NotYet("no send was confirmed")
		case now.Acknowledged == 0 && now.held == 0:
			return wait.NotYet("sends are confirmed, but no message has come out at the receiving end%s", t.describeCompetitorHint())
		}
		return context.Cause(t.alive) // What came out may itself have ended the traffic.
	}))
}

// Declared lists what the clients had to create on the brokers.
func (t *Traffic) Declared() (declared []string) {
	t.declared.Range(func(what, _ any) bool {
		declared = append(declared, what.(string))
		return true
	})
	slices.Sort(declared)
	return declared
}

// routeTo is the End's route, with the stream's options.
func (t *Traffic) routeTo(end End) (route, error) {
	r, err := end.route(t.Timeout)
	r.options.Declared = func(what string) { t.declared.Store(what, true) }
	return r, err
}

// receivers are the nodes without which nothing can arrive.
func (c Config) receivers() stack.Group {
	if c.Sink != nil && len(c.Sink.Nodes) > 0 {
		return c.Sink.Nodes
	}
	return c.Receive.Nodes
}
