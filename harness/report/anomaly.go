package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/event"
)

// The page stays small whatever went wrong. result.json has every anomaly and id.
const (
	maxAnomalies     = 50
	maxStepsInLife   = 40
	milestonesAround = 8 // on each side of an incident
)

type messageKey struct {
	stream string
	id     uint64
}

// A life is all that the history says of one message.
type life struct {
	ID      uint64
	Steps   []line
	Omitted int
	conns   []*conn
	sum     uint32
}

// A story is one anomaly with its evidence.
type story struct {
	check.Anomaly
	Stream  string
	Lives   []life // of some of its messages
	Context []line // instead, if it concerns no one message
	Logs    []line
	moment  line
}

// stories picks the anomalies to tell, and the messages to follow for them. Every
// stream and class gets its first before any gets a second.
func (r Run) stories() (stories []*story, lives map[messageKey]*life, total int) {
	var repeats []*story
	for _, s := range r.Streams {
		for i, a := range s.Anomalies {
			if next := (&story{Anomaly: a, Stream: s.Stream}); i > 0 && s.Anomalies[i-1].Class == a.Class {
				repeats = append(repeats, next)
			} else {
				stories = append(stories, next)
			}
		}
	}
	stories = append(stories, repeats...)
	total, stories = len(stories), stories[:min(len(stories), maxAnomalies)]
	lives = map[messageKey]*life{}
	for _, s := range stories {
		for _, id := range s.samples() {
			lives[messageKey{s.Stream, id}] = &life{ID: id}
		}
	}
	return stories, lives, total
}

// samples are the first, the middle and the last message.
func (s *story) samples() []uint64 {
	n := len(s.IDs)
	if n == 0 {
		return nil
	}
	return slices.Compact([]uint64{s.IDs[0], s.IDs[n/2], s.IDs[n-1]})
}

// note does nothing for a message that is not followed, whose life is nil.
func (l *life) note(e *event.Event, c *conn) {
	if l == nil {
		return
	}
	if len(l.Steps) == maxStepsInLife {
		l.Omitted++
		return
	}
	step, node := line{At: e.At, Who: "search"}, e.Node
	if c != nil {
		step.Who, node = c.name(), c.node
		if !slices.Contains(l.conns, c) {
			l.conns = append(l.conns, c)
		}
	}
	step.Text, step.Tone = l.describe(e, node)
	if e.Detail != "" {
		step.Text += ": " + e.Detail
	}
	l.Steps = append(l.Steps, step)
}

func (l *life) describe(e *event.Event, node string) (text, tone string) {
	switch e.Kind {
	case event.Send:
		l.sum = e.Sum
		return "sent it to " + node + sendTerms(e), ""
	case event.Confirmed:
		return node + " confirmed it", "good"
	case event.Refused:
		return node + " refused it", "warn"
	case event.Unknown:
		return "got no answer", "warn"
	case event.Deliver:
		if l.sum != 0 && e.Sum != 0 && e.Sum != l.sum {
			return fmt.Sprintf("received it from %s with checksum %d, not %d", node, e.Sum, l.sum), "bad"
		}
		if e.Redelivered {
			return "received it from " + node + ", marked as redelivered", ""
		}
		return "received it from " + node, ""
	case event.Ack:
		return "acknowledged it", ""
	case event.Acked:
		return node + " confirmed the acknowledgement", "good"
	case event.Commit:
		return fmt.Sprintf("asked to commit transaction %d", e.Tx), ""
	case event.Committed:
		return node + " committed the transaction", "good"
	case event.RolledBack:
		return node + " rolled the transaction back", "warn"
	case event.Found:
		return "found it on " + node, "bad"
	}
	return "saw it " + e.Kind.String(), "warn"
}

func sendTerms(e *event.Event) (terms string) {
	add := func(applies bool, term string) {
		if applies {
			terms += ", " + term
		}
	}
	add(e.NonPersistent, "non-persistent")
	add(e.Tx != 0, fmt.Sprintf("in transaction %d", e.Tx))
	add(e.Priority != 0, fmt.Sprintf("priority %d", e.Priority))
	add(e.Key != "", "key "+e.Key)
	add(e.TTL > 0, "time to live "+short(e.TTL))
	add(e.Delay > 0, "due in "+short(e.Delay))
	return terms
}

// tell completes a story from the history.
func (d *digest) tell(s *story) {
	var around []line
	missing := s.Class == check.Lost || s.Class == check.Stuck
	s.moment = line{At: s.At, Who: string(s.Class), Text: "first seen here", Tone: "fault"}
	if missing {
		s.moment.Text = "the first was sent here"
	}
	if f := d.find(s.Fault); f != nil {
		around = append(around, f.struck())
		if f.healedAt > 0 {
			around = append(around, f.healed())
		}
		if missing || s.Class == check.Outage {
			s.moment = f.struck()
		}
	}
	if f := d.flowByName[s.Stream]; missing && f != nil && f.drain.Text != "" {
		around = append(around, f.drain)
	}
	for _, id := range s.samples() {
		s.Lives = append(s.Lives, d.lives[messageKey{s.Stream, id}].among(around))
	}
	if len(s.Lives) == 0 {
		i, _ := slices.BinarySearchFunc(d.milestones, s.moment.At, func(l line, at time.Duration) int { return cmp.Compare(l.At, at) })
		s.Context = d.milestones[max(0, i-milestonesAround):min(len(d.milestones), i+milestonesAround)]
	}
}

// among sets a life among other events, and the breaks of its own connections.
func (l life) among(events []line) life {
	l.Steps = slices.Concat(l.Steps, events)
	for _, c := range l.conns {
		if c.broke.Text != "" {
			l.Steps = append(l.Steps, c.broke)
		}
	}
	sortLines(l.Steps)
	return l
}
