package bridge

import (
	"context"
	"fmt"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/mqchaos/mqchaos/internal/rabbit"
)

// maxHeldPoints is how many periods' counts a metric keeps while it cannot publish them.
const maxHeldPoints = 1000

// graphite is a <graphite> element.
type graphite struct {
	*rate
	metric, exchange string
	nameInBody       bool
}

func (*graphite) publishes() bool { return true }

func (g *graphite) run(ctx context.Context, b *Bridge, _ *source) error {
	points := make(chan string, maxHeldPoints)
	var sender sync.WaitGroup
	defer sender.Wait()
	sender.Go(func() { g.send(ctx, points, b.target.open, b.newCondition("metric", g.metric, "")) })
	g.each(ctx, func(count int64, end time.Time) {
		point := fmt.Sprintf("%d %d", count, end.Unix())
		if g.nameInBody {
			point = g.metric + " " + point
		}
		if len(points) == cap(points) {
			select {
			case <-points: // the oldest gives way
			default:
			}
		}
		points <- point
	})
	return nil
}

// send repeats each point until RabbitMQ confirms it. It need not be routed: no carbon may be listening.
func (g *graphite) send(ctx context.Context, points <-chan string, open func(context.Context) (publisher, error), state *condition) {
	var channel publisher
	publish := func(point string) (err error) {
		if channel == nil {
			if channel, err = open(ctx); err != nil {
				channel = nil
				return err
			}
		}
		route := rabbit.Route{Exchange: g.exchange, Key: g.metric}
		if err = channel.Publish(route, amqp.Publishing{ContentType: "text/plain", Body: []byte(point)}); err == nil {
			err = channel.Outcome()
		}
		if err != nil {
			channel.Close()
			channel = nil
		}
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return
		case point := <-points:
			for ctx.Err() == nil {
				err := publish(point)
				if err == nil {
					state.clear("publishing again")
					break
				}
				state.wait(ctx, err)
			}
		}
	}
}
