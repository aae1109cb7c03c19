package traffic

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// sendMarkers sends a marker through every node that serves, and at least one.
func (t *Traffic) sendMarkers(ctx context.Context, markerOf func(node string) string) (markers []string, err error) {
	options := t.sending.options
	options.SendTimeout = 0 // A marker must not wait for ever.
	err = t.awaitLive(ctx, countNothing, func(progress) error {
		markers = nil
		var reasons []error
		for _, endpoint := range t.sending.endpoints {
			conn, err := endpoint.Dial(ctx, options)
			if errors.Is(err, client.ErrTimeout) {
				return wait.NotYet("%v", err) // Slow is not the same as standing by.
			} else if err != nil {
				reasons = append(reasons, err)
				continue
			}
			marker := markerOf(endpoint.Node.Name)
			if err := t.sendMarker(conn, marker); err != nil {
				return wait.NotYet("send a marker through %s: %v", endpoint.Node.Name, err)
			}
			markers = append(markers, marker)
		}
		if len(markers) == 0 {
			return wait.NotYet("no node serves: %v", errors.Join(reasons...))
		}
		return nil
	})
	return markers, err
}

// demandMarker is no node's name, so the drain does not take it for one of its own.
const demandMarker = "(demand)"

// awaitDemand sends markers to a topic until one has reached the subscribers, if they are on other
// nodes. Until word of them has spread, a sound network drops what is sent, and it would look lost.
func (t *Traffic) awaitDemand(ctx context.Context) error {
	if !t.onTopic() || t.throughService() || slices.Equal(t.Send.Nodes, t.Receive.Nodes) {
		return nil
	}
	var sent time.Time
	return t.await(ctx, countNothing, func(progress) error {
		if t.ledger.markerArrived(demandMarker, 1) {
			return nil
		}
		if time.Since(sent) > t.Quiet {
			if _, err := t.sendMarkers(ctx, func(string) string { return demandMarker }); err != nil {
				return err
			}
			sent = time.Now()
		}
		return wait.NotYet("nothing that is sent through %s reaches every subscriber", t.Send.Nodes)
	})
}

func (t *Traffic) sendMarker(conn client.Conn, marker string) error {
	defer conn.Close()
	// A selector lets a marker through by its key, so each may need its own.
	sent := map[string]bool{}
	for _, a := range t.ledger.accounts {
		key := a.markerKey()
		if sent[key] {
			continue
		}
		sent[key] = true
		message := client.Message{Persistent: true, Properties: t.label(key)}
		message.Properties[markerProperty] = marker
		t.disguise(&message, marker)
		t.Schedule.ofMarker().apply(message)
		if err := client.Await(func(done func(error)) error { return conn.Send(t.Send.Destination, message, done) }); err != nil {
			return err
		}
	}
	return nil
}
