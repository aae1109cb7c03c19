//go:build linux

package lab

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
)

// fallingDue measures messages that all become deliverable at one moment, from then until the last has
// arrived.
type fallingDue struct {
	messages int
	redis    bool
	// header makes a message that is sent now fall due at a moment.
	header func(due time.Time) (name string, value int64)
	// movedTo goes before the queue's name to give the one where they then arrive.
	movedTo string
}

func scheduled(due time.Time) (string, int64) {
	return "AMQ_SCHEDULED_DELAY", max(1, time.Until(due).Milliseconds())
}

func expiring(due time.Time) (string, int64) { return "expires", due.UnixMilli() }

func (f fallingDue) prepare(ctx context.Context, l *lab, c contender) (trial, error) {
	setup := setup{Scheduler: true}
	if f.redis {
		setup.RedisPort = l.newPort()
		config := fmt.Sprintf("bind 127.0.0.1\nport %d\nappendonly yes\nappendfsync always\n", setup.RedisPort)
		redis, err := l.startWithFile("redis.conf", config, "redis-server", "redis.conf")
		if err != nil {
			return trial{}, err
		}
		if err := redis.awaitPort(ctx, setup.RedisPort); err != nil {
			return trial{}, err
		}
	}
	s, err := l.serve(ctx, c.product, setup)
	if err != nil {
		return trial{}, err
	}
	// The moment must be chosen before the first send, and lie after the last. A tenth of the
	// messages, which are also the warm-up, show how long all will take.
	const margin = 2
	_, sending, err := f.run(ctx, l, c, s, f.messages/10, l.duration(time.Second))
	lead := margin*10*sending + time.Second
	return trial{run: func() (sample, error) {
		sample, sending, err := f.run(ctx, l, c, s, f.messages, lead)
		if err == nil && sending > lead {
			err = fmt.Errorf("sending took %v, but the messages were due after %v", sending, lead)
		}
		lead = sending*3/2 + time.Second
		return sample, err
	}}, err
}

func (f fallingDue) run(ctx context.Context, l *lab, c contender, s *server, messages int, lead time.Duration) (sample, time.Duration, error) {
	due := time.Now().Add(lead)
	w := workload{Producers: 4, InFlight: 256, Consumers: 1, prefix: "due"}
	w.Dress = func(m *client.Message, _ uint64) {
		name, value := f.header(due)
		m.Properties = map[string]string{name: strconv.FormatInt(value, 10)}
	}
	w.Narrow = func(s *client.Subscription, _ int) { s.From.Name = f.movedTo + s.From.Name }
	run, sent, err := w.fill(ctx, l, c, s, messages)
	if err != nil {
		return sample{}, 0, err
	}
	defer run.Close()
	if _, err := run.Consume(ctx, s.endpoint(stomp)); err != nil {
		return sample{}, 0, err
	}
	before := usageOf(s.process)
	time.Sleep(time.Until(due))
	ended, err := run.Drain(ctx)
	return sample{messages: sent.Messages, took: ended.Sub(due), cpu: usageOf(s.process).cpu - before.cpu}, sent.Ended.Sub(sent.Began), err
}
