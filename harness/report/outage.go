package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/event"
)

// maxOutages is how many of a stream's faults get a row.
const maxOutages = 100

type feltKey struct {
	stream string
	role   event.Role
}

// felt is what one end of a stream went through between a fault and the next.
type felt struct {
	brokeAt, backAt               time.Duration
	cause, backOn                 string
	unknown, refused, redelivered int
}

func (d *digest) felt(c *conn) *felt {
	if len(d.faults) == 0 {
		return &felt{}
	}
	latest, key := d.faults[len(d.faults)-1], feltKey{c.flow.name, c.role}
	if latest.felt[key] == nil {
		latest.felt[key] = &felt{}
	}
	return latest.felt[key]
}

func (f *felt) disconnected(at time.Duration, cause string) {
	if f.cause == "" {
		f.brokeAt, f.cause, f.backOn = at, cause, ""
	}
}

func (f *felt) connected(at time.Duration, node string) {
	if f.backOn == "" {
		f.backAt, f.backOn = at, node
	}
}

type outageRow struct {
	Number               int
	Name, When, Doubt    string
	Producers, Consumers outageSide
}

type outageSide struct {
	Pause        time.Duration
	Share        percent // of the stream's longest pause
	Story, Cause string
}

// outages has a row for each fault, or if there are too many, for the worst.
func (d *digest) outages(s check.Result) (rows []outageRow) {
	worst := func(f check.Fault) time.Duration { return max(f.ProducerOutage, f.ConsumerOutage) }
	faults := slices.SortedStableFunc(slices.Values(s.Faults), func(a, b check.Fault) int { return cmp.Compare(worst(b), worst(a)) })
	faults = faults[:min(len(faults), maxOutages)]
	if len(faults) == 0 {
		return nil
	}
	longest := worst(faults[0])
	slices.SortFunc(faults, func(a, b check.Fault) int { return cmp.Compare(a.At, b.At) })
	for _, judged := range faults {
		f := cmp.Or(d.find(&judged), &fault{Fault: judged})
		row := outageRow{
			Number: f.number, Name: f.name(), When: "at " + stamp(f.At),
			Producers: f.side(feltKey{s.Stream, event.Producer}, judged.ProducerOutage, longest),
			Consumers: f.side(feltKey{s.Stream, event.Consumer}, judged.ConsumerOutage, longest),
		}
		if f.healedAt > 0 {
			row.When += ", healed " + short(f.healedAt-f.At) + " later"
		}
		if !judged.TookEffect {
			row.Doubt = "Did not take effect. " + f.failure
		} else if !judged.Overlapped {
			row.Doubt = "No traffic overlapped it."
		}
		rows = append(rows, row)
	}
	return rows
}

func (f *fault) side(key feltKey, pause, longest time.Duration) outageSide {
	felt := cmp.Or(f.felt[key], &felt{})
	var story []string
	tell := func(happened bool, sentence string) {
		if happened {
			story = append(story, sentence)
		}
	}
	tell(felt.cause == "" && felt.backOn == "", "No connection broke.")
	tell(felt.cause != "", fmt.Sprintf("Cut off at +%s.", short(felt.brokeAt-f.At)))
	tell(felt.backOn != "", fmt.Sprintf("On %s at +%s.", felt.backOn, short(felt.backAt-f.At)))
	tell(felt.unknown > 0, counted(felt.unknown, "send")+" in doubt.")
	tell(felt.refused > 0, counted(felt.refused, "send")+" refused.")
	tell(felt.redelivered > 0, thousands(felt.redelivered)+" redelivered.")
	return outageSide{Pause: pause, Share: share(pause, longest), Story: strings.Join(story, " "), Cause: felt.cause}
}
