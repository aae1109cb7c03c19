//go:build linux

package lab

import (
	"context"
	"errors"
	"time"

	"github.com/mqchaos/mqchaos/bench/internal/load"
)

// loadTime is how long a master serves before it is killed.
const loadTime = time.Second

// firstConfirm sends one message as soon as the server will take it, and returns when it was confirmed.
func (s *server) firstConfirm(ctx context.Context, run *load.Run) (time.Time, error) {
	var sent load.Sent
	err := s.process.await(ctx, redialPause, func() (err error) {
		sent, err = run.Produce(ctx, s.endpoint(stomp), load.Count(1))
		return err
	})
	return sent.Ended, err
}

// probe returns a run for one producer and one consumer. It asks nothing of the server yet.
func (l *lab) probe(s *server) (*load.Run, error) {
	shape, err := workload{Consumers: 1}.shapeOn(l, contender{}, s)
	return load.New(shape), err
}

// restart launches the server, times it to its first confirm, and sees that message delivered.
func (l *lab) restart(ctx context.Context, s *server) (time.Duration, error) {
	run, err := l.probe(s)
	if err != nil {
		return 0, err
	}
	defer run.Close()
	if s.process, err = l.launch(s); err != nil {
		return 0, err
	}
	confirmed, err := s.firstConfirm(ctx, run)
	if err == nil {
		_, err = collect(ctx, run, s.endpoint(stomp))
	}
	return confirmed.Sub(s.process.began), err
}

// start measures a broker with an empty store: the time to its first confirm, and its memory once idle.
func start(ctx context.Context, l *lab, c contender) (trial, error) {
	run := func() (sample, error) {
		s, err := l.newServer(c.product, setup{})
		if err != nil {
			return sample{}, err
		}
		took, err := l.restart(ctx, s)
		if err != nil {
			return sample{}, err
		}
		defer l.stop([]*process{s.process})
		l.settle()
		return sample{took: took, residentBytes: usageOf(s.process).residentBytes}, nil
	}
	_, err := run() // brings the program into the page cache
	return trial{run: run}, err
}

// takeOver gives the server a standby, kills the master under a lone producer, and returns the time from
// the signal to the standby's first confirm.
func (l *lab) takeOver(ctx context.Context, s *server) (time.Duration, error) {
	master := s.process
	standby, err := l.launch(s)
	if err != nil {
		return 0, err
	}
	if err := standby.awaitLog(ctx, s.standbyLog); err != nil {
		return 0, err
	}
	l.settle()
	run, err := l.probe(s)
	if err != nil {
		return 0, err
	}
	defer run.Close()

	signalled := make(chan time.Time, 1)
	timer := time.AfterFunc(l.duration(loadTime), func() {
		signalled <- time.Now()
		master.kill()
	})
	if _, err := run.Produce(ctx, s.endpoint(stomp), load.For(startPatience)); timer.Stop() {
		return 0, errors.Join(errors.New("the master failed before it was killed"), err)
	}
	s.process = standby
	confirmed, err := s.firstConfirm(ctx, run)
	if err == nil {
		_, err = collect(ctx, run, s.endpoint(stomp))
	}
	return confirmed.Sub(<-signalled), err
}

// withBacklog measures steps that replace the server's process while messages wait in its store, and
// at the end counts those.
func withBacklog(messages int, steps ...func(context.Context, *lab, *server, *sample) error) preparer {
	return func(ctx context.Context, l *lab, c contender) (trial, error) {
		s, err := l.serve(ctx, c.product, setup{})
		if err != nil {
			return trial{}, err
		}
		waiting, _, err := pipelined.fill(ctx, l, c, s, messages)
		return trial{
			run: func() (result sample, err error) {
				for i := 0; i < len(steps) && err == nil; i++ {
					err = steps[i](ctx, l, s, &result)
				}
				return result, err
			},
			finish: func() error {
				defer waiting.Close()
				_, err := collect(ctx, waiting, s.endpoint(stomp))
				return err
			},
		}, err
	}
}

func failOver(ctx context.Context, l *lab, s *server, result *sample) (err error) {
	result.pause, err = l.takeOver(ctx, s)
	return err
}

// crashAndRestart also notes the most memory that the broker had, before or after.
func crashAndRestart(ctx context.Context, l *lab, s *server, result *sample) (err error) {
	before := usageOf(s.process)
	s.process.kill()
	<-s.process.ended
	if err := evict(s.Dir); err != nil {
		return err
	}
	result.took, err = l.restart(ctx, s)
	result.residentBytes = max(before.peakBytes, usageOf(s.process).peakBytes)
	return err
}
