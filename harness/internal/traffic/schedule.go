package traffic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

const (
	// maxRepeat is what ActiveMQ allows by default.
	maxRepeat = 1000
	// The drain waits for the last occurrence.
	maxSchedule = 24 * time.Hour
	// schedulerGrain is what ActiveMQ rounds the start of a job up to.
	schedulerGrain = 500 * time.Millisecond
)

// A Schedule has the broker hold each message back. The zero value does not.
type Schedule struct {
	Delay, Period time.Duration
	// Repeat is the number of deliveries after the first.
	Repeat int
}

func (s Schedule) validate() error {
	switch {
	case s.Delay < 0 || s.Period < 0 || s.Delay%time.Millisecond != 0 || s.Period%time.Millisecond != 0:
		return errors.New("a delay or period must be a whole number of milliseconds, and not negative")
	case s.Repeat < 0 || s.Repeat > maxRepeat:
		return fmt.Errorf("the number of repeats is %d, but must be from 0 to %d", s.Repeat, maxRepeat)
	case s.Repeat > 0 && s.Period == 0:
		return errors.New("repeats need a period")
	case max(s.Delay, s.Period) > maxSchedule || s.length() > maxSchedule:
		return fmt.Errorf("the schedule is longer than %v", maxSchedule)
	}
	return nil
}

// first is the wait for the first delivery: with no delay, brokers wait one period.
func (s Schedule) first() time.Duration { return cmp.Or(s.Delay, s.Period) }

func (s Schedule) length() time.Duration { return s.first() + time.Duration(s.Repeat)*s.Period }

// apply schedules a message by ActiveMQ's properties.
func (s Schedule) apply(message client.Message) {
	if s == (Schedule{}) {
		return
	}
	message.Properties["AMQ_SCHEDULED_DELAY"] = strconv.FormatInt(s.first().Milliseconds(), 10)
	if s.Repeat > 0 {
		message.Properties["AMQ_SCHEDULED_PERIOD"] = strconv.FormatInt(s.Period.Milliseconds(), 10)
		message.Properties["AMQ_SCHEDULED_REPEAT"] = strconv.Itoa(s.Repeat)
	}
}

func (s Schedule) record(entry *history.Message) {
	entry.Delay, entry.Period, entry.Repeat = s.first(), s.Period, uint32(s.Repeat)
}

// ofMarker returns the schedule of the drain's markers. An ordinary message would overtake a scheduler
// that has fallen behind, and make its jobs look lost. So a marker is a job too, and each of its
// occurrences is due after the matching one of any series that an outage has held up.
func (s Schedule) ofMarker() Schedule {
	if s != (Schedule{}) {
		s.Delay = s.Period + schedulerGrain
	}
	return s
}

// awaitDue waits, once the producers have finished, until all that they sent has fallen due.
func (t *Traffic) awaitDue(ctx context.Context) error {
	return wait.Sleep(ctx, time.Until(t.ledger.snapshot().lastConfirm.Add(t.Schedule.length())))
}

// AwaitConsumed waits until n more messages have been consumed, or all of a limited number have.
func (t *Traffic) AwaitConsumed(ctx context.Context, n int) error {
	goal := min(t.Counts().Acknowledged+n, t.Messages)
	return t.wrap(t.await(ctx, countAcknowledged, func(now progress) error {
		if now.Acknowledged < goal {
			return wait.NotYet("%d of %d messages were consumed", now.Acknowledged, goal)
		}
		return nil
	}))
}
