package bridge

import (
	"context"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/mqchaos/mqchaos/internal/openwire"
	"github.com/mqchaos/mqchaos/internal/rabbit"
)

// A settler is the connection that a relay's deliveries came on.
type settler interface {
	Ack(d *openwire.Delivery, done func(error)) error
	Poison(d *openwire.Delivery, cause string, done func(error)) error
}

// A relay hands one subscription's deliveries to the source's consumers.
//
// Each pair of a delivery and a consumer is a step. Steps are published in order, many at a time, and
// retire in order once done; a delivery is settled when its last step retires. After a failure only the
// steps that are not done are published again, so one outlet's trouble gives another no duplicates.
//
// A step goes alone if it has been tried before, or its route has yet to work on this channel. Nothing
// can then overtake a message that is waiting for a binding, and a refusal has only one suspect.
type relay struct {
	source   *source
	broker   settler
	open     func(context.Context) (publisher, error)
	state    *condition
	arrivals inbox

	steps    []*step
	next     int       // steps before this one are done or in flight
	channel  publisher // nil until it is needed
	inFlight []*step
	proven   map[*outlet]bool
}

// A parcel is a delivery on its way through the consumers.
type parcel struct {
	*openwire.Delivery
	// rejection is why the consumer at the position rejectedAt can never take it. Later ones are skipped.
	rejection  error
	rejectedAt int
}

type step struct {
	*parcel
	position int     // of the consumer
	outlet   *outlet // nil for a meter
	tried    bool
	alone    bool
	done     bool
}

func (s *step) skipped() bool { return s.rejection != nil && s.position >= s.rejectedAt }
func (s *step) pending() bool { return s.outlet != nil && !s.done && !s.skipped() }
func (s *step) reject(why error) {
	s.rejection, s.rejectedAt = why, s.position
}

func newRelay(s *source, broker settler, open func(context.Context) (publisher, error), state *condition) *relay {
	return &relay{source: s, broker: broker, open: open, state: state, arrivals: inbox{filled: make(chan struct{}, 1)}}
}

// run returns once ctx has ended and nothing is in flight.
func (r *relay) run(ctx context.Context) {
	for ctx.Err() == nil {
		err := r.pump(ctx)
		r.land()
		r.state.wait(ctx, err)
	}
}

// pump works until something fails or ctx ends.
func (r *relay) pump(ctx context.Context) error {
	for {
		if err := r.publishReady(ctx); err != nil {
			return err
		}
		r.retire()
		var answered <-chan struct{}
		if len(r.inFlight) > 0 {
			answered = r.channel.Answered()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-r.arrivals.filled:
			r.admit(r.arrivals.take())
		case <-answered:
			if err := r.takeOutcome(); err != nil {
				return err
			}
			r.state.clear("flowing again")
		}
	}
}

func (r *relay) admit(deliveries []*openwire.Delivery) {
	for _, d := range deliveries {
		p := &parcel{Delivery: d}
		for position, c := range r.source.consumers {
			o, _ := c.(*outlet)
			r.steps = append(r.steps, &step{parcel: p, position: position, outlet: o})
		}
	}
}

// publishReady publishes until a step must wait for those in flight.
func (r *relay) publishReady(ctx context.Context) error {
	for ; r.next < len(r.steps) && ctx.Err() == nil; r.next++ {
		s := r.steps[r.next]
		if !s.pending() {
			continue
		}
		s.alone = s.tried || !r.proven[s.outlet]
		if n := len(r.inFlight); n == rabbit.Window || n > 0 && (s.alone || r.inFlight[0].alone) {
			break
		}
		if err := r.publish(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (r *relay) publish(ctx context.Context, s *step) error {
	// The publishing is not kept, or small messages that inflate could fill the memory.
	publishing, err := s.outlet.translate(&s.Message)
	if err != nil {
		s.reject(err)
		return nil
	}
	if r.channel == nil {
		channel, err := r.open(ctx)
		if err != nil {
			return err
		}
		r.channel, r.proven = channel, map[*outlet]bool{}
	}
	s.tried = true
	if err := r.channel.Publish(s.outlet.route, publishing); err != nil {
		return s.blame(err)
	}
	r.inFlight = append(r.inFlight, s)
	return nil
}

func (r *relay) takeOutcome() error {
	s := r.inFlight[0]
	r.inFlight = r.inFlight[1:]
	if err := r.channel.Outcome(); err != nil {
		return s.blame(err)
	}
	s.done, r.proven[s.outlet] = true, true
	return nil
}

// blame rejects a message that RabbitMQ will never take, such as one over its size limit. RabbitMQ says
// so by closing the channel, and does not name the message.
func (s *step) blame(err error) error {
	if s.alone && rabbit.Refused(err, amqp.PreconditionFailed) {
		s.reject(err)
	}
	return fmt.Errorf("message %s: %w", s.ID, err)
}

// land takes the outcome of all that is in flight, gives the channel up, and goes back to the first step.
func (r *relay) land() {
	for len(r.inFlight) > 0 {
		_ = r.takeOutcome() // a step that failed stays pending
	}
	r.retire()
	if r.channel != nil {
		r.channel.Close()
	}
	r.channel, r.proven, r.next = nil, nil, 0
}

// retire counts and settles the steps that nothing before them holds up.
func (r *relay) retire() {
	for len(r.steps) > 0 && !r.steps[0].pending() {
		s := r.steps[0]
		r.steps[0], r.steps, r.next = nil, r.steps[1:], max(r.next-1, 0)
		if m, ok := r.source.consumers[s.position].(meter); ok && !s.skipped() {
			m.count()
		}
		if s.position == len(r.source.consumers)-1 {
			r.settle(s.parcel)
		}
	}
}

// settle asks for no reply and ignores a dead connection, since either way the worst is a redelivery.
func (r *relay) settle(p *parcel) {
	if p.rejection == nil {
		_ = r.broker.Ack(p.Delivery, nil)
	} else if r.broker.Poison(p.Delivery, p.rejection.Error(), nil) == nil {
		r.state.log.Warn("dead-lettered", "message", p.ID.String(), "reason", p.rejection)
		r.state.clear("flowing again")
	}
}
