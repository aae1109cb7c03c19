package traffic

import (
	"context"
	"fmt"
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
)

const (
	// competitorMarker is no node's name, so the drain does not take it for one of its own.
	competitorMarker      = "(competitor)"
	competitorMarkerCount = 8
	competitorTimeout     = 10 * time.Second

	competitorAdvice = "leave that service out with --services, use another queue, or test the service itself with --receive or --receive-exec"
)

// describeCompetitorHint continues an error about messages that do not arrive.
func (t *Traffic) describeCompetitorHint() string {
	if t.throughService() || t.onTopic() {
		return ""
	}
	return fmt.Sprintf("; if a service in the stack consumes %s, %s", t.Receive.Destination, competitorAdvice)
}

// detectCompetitor returns an error if another consumer takes messages from the receiving queue, which would
// look like loss. The stream's own consumers must not be connected. Where it cannot tell, it returns nil.
func (t *Traffic) detectCompetitor(ctx context.Context) error {
	if t.Sink != nil || t.Receive.Destination.Kind != client.Queue || len(t.Subscribers) > 0 {
		return nil
	}
	for _, endpoint := range t.receiving.endpoints {
		conn, err := endpoint.Dial(ctx, t.receiving.options)
		if err != nil {
			continue
		}
		count := t.countReturnedMarkers(ctx, conn)
		conn.Close()
		if count == 0 || count == competitorMarkerCount {
			break
		}
		return fmt.Errorf("another consumer takes messages from %s: with no fault in force, only %d of %d test messages came back; %s",
			t.Receive.Destination, count, competitorMarkerCount, competitorAdvice)
	}
	return nil
}

// countReturnedMarkers sends markers while its own subscription is full, so that the broker offers them to any
// other consumer, and then counts those that it gets. It returns 0 if it has to give up.
func (t *Traffic) countReturnedMarkers(ctx context.Context, conn client.Conn) (count int) {
	queue, deliveries := t.Receive.Destination, make(chan client.Delivery, maxPrefetch)
	deliver := func(d client.Delivery) {
		select {
		case deliveries <- d:
		default: // The broker ignores the prefetch, and holds messages that will end the count.
		}
	}
	if client.Await(func(done func(error)) error { return conn.Subscribe(queue, 1, deliver, done) }) != nil {
		return 0
	}
	marker := client.Message{Properties: t.label("")}
	marker.Properties[markerProperty] = competitorMarker
	t.fill(&marker, firstMarkerID) // The other consumer must accept it.
	for range competitorMarkerCount {
		if client.Await(func(done func(error)) error { return conn.Send(queue, marker, done) }) != nil {
			return 0
		}
	}
	for count < competitorMarkerCount {
		select {
		case d := <-deliveries:
			name := d.Properties[markerProperty]
			if name == "" { // A real message stays in the queue, to be judged.
				return 0
			}
			if name == competitorMarker {
				count++
			}
			_ = client.Await(func(done func(error)) error { return conn.Ack(d, done) }) // A broken connection shows next.
		case <-time.After(min(competitorTimeout, t.stack.Patience)):
			return count
		case <-conn.Done():
			return 0
		case <-ctx.Done():
			return 0
		}
	}
	return count
}
