package openwire

import (
	"errors"
	"strings"
	"sync"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/openwire/convert"
	wire "github.com/mqchaos/mqchaos/internal/openwire"
)

var temporaryAdvisories = wire.Destination{Kind: wire.Topic, Name: "ActiveMQ.Advisory.TempQueue,ActiveMQ.Advisory.TempTopic"}

func (c *conn) changeDestination(info *wire.DestinationInfo) error {
	switch d := convert.Destination(info.Destination); {
	case !d.Kind.IsTemporary() && info.Remove:
		return errors.New("a client cannot destroy a queue or topic")
	case !d.Kind.IsTemporary():
		return c.session.CheckDestination(d)
	case info.Remove:
		return c.session.DeleteTemporary(d)
	case !strings.HasPrefix(d.Name, string(c.id)+":"):
		return errors.New("the name of a temporary destination must start with its connection's id")
	default:
		return c.session.ClaimTemporary(d)
	}
}

// temporaryWatch feeds the consumer that the Java client opens for itself. The client refuses to send to
// a temporary destination that this has not told it of.
type temporaryWatch struct {
	consumer wire.ConsumerID

	mu sync.Mutex
	// news is what is yet to be written. Opposites cancel, so a slow client cannot make it grow.
	news map[message.Destination]bool
}

func isTemporaryWatch(info *wire.ConsumerInfo) bool {
	const unannouncedSession = -1
	return info.ID.Session == unannouncedSession && info.Destination == temporaryAdvisories
}

func (c *conn) watchTemporaries(id wire.ConsumerID) error {
	if c.temporaries != nil {
		return nil
	}
	w := &temporaryWatch{consumer: id}
	err := c.session.WatchTemporaries(func(d message.Destination, exists bool) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.news == nil {
			w.news = map[message.Destination]bool{}
			c.outbox.Push(outgoing{kind: temporaryNews, watch: w})
		}
		if _, untold := w.news[d]; untold {
			delete(w.news, d)
		} else {
			w.news[d] = exists
		}
	})
	if err == nil {
		c.temporaries = w
	}
	return err
}

func (c *conn) writeNews(w *temporaryWatch) error {
	w.mu.Lock()
	news := w.news
	w.news = nil
	w.mu.Unlock()
	for d, exists := range news {
		number := c.writer.nextNumber()
		err := c.writeCommand(&wire.MessageDispatch{Consumer: w.consumer, Destination: temporaryAdvisories, Message: wire.Message{
			Type:        wire.PlainMessage,
			ID:          wire.MessageID{Producer: wire.ProducerID{Connection: "ID:mqbroker"}, Sequence: number, BrokerSequence: number},
			Destination: temporaryAdvisories,
			Advisory:    &wire.DestinationInfo{Destination: convert.WireDestination(d), Remove: !exists},
		}})
		if err != nil {
			return err
		}
	}
	return nil
}
