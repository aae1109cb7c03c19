// Package scheduler is what the broker needs to know of scheduled messages: how the AMQ_SCHEDULED
// properties read, when each occurrence of a job is due, and which job is next. It does no I/O and
// reads no clock. All times are Unix milliseconds.
//
// The broker keeps every job in its journal. A [Store] holds a second copy, from which a broker that
// shares no disk with this one can carry on.
package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// The properties that schedule a message, and the one that names its job.
const (
	DelayProperty  = "AMQ_SCHEDULED_DELAY"
	PeriodProperty = "AMQ_SCHEDULED_PERIOD"
	RepeatProperty = "AMQ_SCHEDULED_REPEAT"
	CronProperty   = "AMQ_SCHEDULED_CRON"
	IDProperty     = "scheduledJobId"
)

// MaxWait bounds a delay or a period. It is about a century.
const MaxWait = 100 * 366 * 24 * 60 * 60 * 1000

// Schedule is what a producer asked for.
type Schedule struct {
	Delay, Period int64
	// Repeat is the number of occurrences after the first.
	Repeat uint64
	Cron   string
}

// Wanted reports whether m asks to be scheduled. As in ActiveMQ, a repeat count alone does not, and
// neither does a message that came from a job.
func Wanted(m *message.Message) bool {
	return (has(m, DelayProperty) || has(m, PeriodProperty) || has(m, CronProperty)) && !has(m, IDProperty)
}

func has(m *message.Message, name string) bool { return m.Property(name).Type() != message.NullType }

// Parse reads the schedule of a message that is sent at now.
func Parse(m *message.Message, maxRepeat int, now int64) (Schedule, error) {
	delay, delayErr := readWait(m, DelayProperty)
	period, periodErr := readWait(m, PeriodProperty)
	repeat, repeatErr := readNumber(m, RepeatProperty)
	if err := cmp.Or(delayErr, periodErr, repeatErr); err != nil {
		return Schedule{}, err
	}
	if repeat > int64(maxRepeat) {
		return Schedule{}, errors.New("The scheduled repeat value is too large: the limit is " + strconv.Itoa(maxRepeat)) // ActiveMQ's wording
	}
	s := Schedule{Delay: delay, Period: period, Repeat: uint64(repeat), Cron: strings.TrimSpace(m.Property(CronProperty).String())}
	if s.Cron == "" {
		return s, nil
	}
	ticks, err := parseCron(s.Cron)
	if err != nil {
		return Schedule{}, fmt.Errorf("%s %.64q: %w", CronProperty, s.Cron, err)
	}
	if _, found := ticks.after(now); !found {
		return Schedule{}, fmt.Errorf("%s %.64q matches no date", CronProperty, s.Cron)
	}
	return s, nil
}

func readWait(m *message.Message, name string) (int64, error) {
	wait, err := readNumber(m, name)
	if wait > MaxWait {
		return 0, fmt.Errorf("%s is more than the limit of %d ms", name, int64(MaxWait))
	}
	return wait, err
}

// readNumber takes an integer or its digits, and gives 0 for a property that is absent.
func readNumber(m *message.Message, name string) (int64, error) {
	if !has(m, name) {
		return 0, nil
	}
	text := m.Property(name).String()
	number, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || number < 0 {
		return 0, fmt.Errorf("%s must be a whole number of 0 or more, not %.64q", name, text)
	}
	return number, nil
}

// First returns when a job that starts at now is first due.
func (s Schedule) First(now int64) int64 {
	if s.Cron != "" {
		now, _ = s.ticks().after(now)
	}
	return now + cmp.Or(s.Delay, s.Period)
}

// Series returns the schedule of the job that each cron tick starts, if ticks start jobs rather than
// deliver.
func (s Schedule) Series() (Schedule, bool) {
	return Schedule{Delay: s.Delay, Period: s.Period, Repeat: s.Repeat}, s.Cron != "" && s.Repeat > 0
}

func (s Schedule) ticks() ticks {
	t, _ := parseCron(s.Cron) // checked by Parse and ReadJob
	return t
}
