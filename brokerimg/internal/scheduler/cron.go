package scheduler

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // the broker's image has no zone files, yet TZ must work

	"github.com/robfig/cron/v3"
)

// MaxCronBytes bounds a cron expression.
const MaxCronBytes = 512

// unrestricted is how package cron marks a day field that leaves the choice to the other one.
const unrestricted = 1 << 63

// ticks are the minutes, in the broker's time zone, that a cron expression matches.
type ticks struct{ spec cron.SpecSchedule }

func (t ticks) after(now int64) (tick int64, found bool) {
	next := t.spec.Next(time.UnixMilli(now))
	return next.UnixMilli(), !next.IsZero()
}

// parseCron does not use package cron's parser, because a step means something else in ActiveMQ.
func parseCron(expression string) (ticks, error) {
	if len(expression) > MaxCronBytes {
		return ticks{}, fmt.Errorf("is longer than %d bytes", MaxCronBytes)
	}
	t := ticks{cron.SpecSchedule{Second: 1, Location: time.Local}}
	fields := [...]struct {
		name      string
		low, high uint64
		bits      *uint64
	}{
		{"minute", 0, 59, &t.spec.Minute}, {"hour", 0, 23, &t.spec.Hour}, {"day of the month", 1, 31, &t.spec.Dom},
		{"month", 1, 12, &t.spec.Month}, {"day of the week", 0, 6, &t.spec.Dow},
	}
	texts := strings.Fields(expression)
	if len(texts) != len(fields) {
		return ticks{}, errors.New("needs five fields: minute, hour, day of the month, month and day of the week")
	}
	for i, field := range fields {
		for item := range strings.SplitSeq(texts[i], ",") {
			bits := cronValues(item, field.low, field.high)
			if bits == 0 {
				return ticks{}, fmt.Errorf("%.16q selects no %s from %d to %d", item, field.name, field.low, field.high)
			}
			*field.bits |= bits
		}
	}
	return t, nil
}

// cronValues returns a bit for each value of "*", "N" or "N-M", or none if item is malformed. A
// "/STEP" keeps the values that it divides; after a lone number it runs to the end of the field.
func cronValues(item string, low, high uint64) (bits uint64) {
	valid := true
	number := func(text string) uint64 {
		n, err := strconv.ParseUint(text, 10, 8)
		valid = valid && err == nil
		return n
	}
	span, stepText, stepped := strings.Cut(item, "/")
	from, to, step := low, high, uint64(1)
	if stepped {
		step = number(stepText)
	}
	switch fromText, toText, ranged := strings.Cut(span, "-"); {
	case item == "*":
		bits = unrestricted
	case ranged:
		from, to = number(fromText), number(toText)
	case span == "*":
	case stepped:
		from = number(span)
	default:
		from = number(span)
		to = from
	}
	if !valid || step == 0 || from < low || to > high {
		return 0
	}
	for value := from; value <= to; value++ {
		if value%step == 0 {
			bits |= 1 << value
		}
	}
	return bits
}
