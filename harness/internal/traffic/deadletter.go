package traffic

import (
	"errors"

	"github.com/mqchaos/mqchaos/harness/client"
)

var errNoDeadLetterQueue = errors.New("TimeToLive and PoisonEvery require DeadLetters, since this broker has no default dead-letter queue")

// deadLetters returns the queue to watch for the stream's, if any. The zero value selects the broker's default.
func (c Config) deadLetters() (where client.Destination, watched bool) {
	return c.DeadLetters, c.DeadLetters != (client.Destination{}) || c.TTL > 0 || c.Poison > 0
}

// watchDeadLetters consumes the stream's dead letters, and records each before it
// acknowledges it. Those of other streams are left alone, if the broker has selectors.
func (t *Traffic) watchDeadLetters(where client.Destination) {
	subscription := client.Subscription{Prefetch: maxPrefetch, Selector: oneOf(streamProperty, t.Stream), OptionalSelector: true}
	via := t.receiving
	if len(t.deadLetterRoute.endpoints) > 0 {
		via, subscription.Selector = t.deadLetterRoute, ""
	}
	t.keepDialling("dead-letters", via, func(conn client.Conn, _ string) error {
		queues, err := t.resolveDeadLetterQueues(conn, where)
		if err != nil {
			return err
		}
		for _, queue := range queues {
			subscription.From = queue
			err := t.subscribe(conn, subscription, func(d client.Delivery) {
				t.recordDeadLetter(d)
				_ = conn.Ack(d, func(error) {}) // If it fails, the letter is only seen again.
			})
			if err != nil {
				return err
			}
		}
		t.ledger.observing(1)
		defer t.ledger.observing(-1)
		<-conn.Done()
		return conn.Err()
	})
}

// resolveDeadLetterQueues aborts the traffic if there is none, since every dead letter would count as lost.
func (t *Traffic) resolveDeadLetterQueues(conn client.Conn, configured client.Destination) ([]client.Destination, error) {
	if configured != (client.Destination{}) {
		return []client.Destination{configured}, nil
	}
	jms, isJMS := conn.(client.JMSConn)
	if !isJMS {
		return nil, t.lacks(t.Receive, "time to live or rejection")
	}
	queues := jms.DeadLetterQueues()
	if len(queues) == 0 {
		t.abort(errNoDeadLetterQueue)
		return nil, errNoDeadLetterQueue
	}
	return queues, nil
}

func (t *Traffic) recordDeadLetter(d client.Delivery) {
	if stream := d.Properties[streamProperty]; stream != "" && stream != t.Stream {
		return
	}
	id := messageID(d.Message)
	if id == 0 && t.IDFrom != "" {
		id, _ = t.findID(d.Message) // A letter with no id is none of ours.
	}
	switch {
	case id == 0 || t.markerOf(id) != "":
		return
	case d.IsExpired():
		t.recorder.Expired(t.Stream, "", id)
	default:
		t.recorder.DeadLettered(t.Stream, "", id)
	}
	t.ledger.writeOff(id)
}
