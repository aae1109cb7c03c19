package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// Management is the destination, a queue or a topic, that takes commands.
const Management = "ActiveMQ.Scheduler.Management"

// The properties of a command.
const (
	ActionProperty = "AMQ_SCHEDULER_ACTION"
	StartProperty  = "ACTION_START_TIME"
	EndProperty    = "ACTION_END_TIME"
)

// Action is what a command does.
type Action string

// The actions.
const (
	Browse    Action = "BROWSE"
	Remove    Action = "REMOVE"
	RemoveAll Action = "REMOVEALL"
)

// Command is a message to Management.
type Command struct {
	Action Action
	// ID names the job to Remove.
	ID string
	// From and To bound, inclusively, the due times of the jobs for the other actions.
	From, To int64
}

// IsManagement reports whether d takes commands. ActiveMQ matches a prefix, in any case.
func IsManagement(d message.Destination) bool {
	return len(d.Name) >= len(Management) && strings.EqualFold(d.Name[:len(Management)], Management)
}

// ParseCommand reads a message to Management.
func ParseCommand(m *message.Message) (Command, error) {
	c := Command{Action: Action(m.Property(ActionProperty).String()), ID: m.Property(IDProperty).String(), To: math.MaxInt64}
	switch {
	case c.Action != Browse && c.Action != Remove && c.Action != RemoveAll:
		return c, fmt.Errorf("%s must be %s, %s or %s, not %.64q", ActionProperty, Browse, Remove, RemoveAll, c.Action)
	case c.Action == Browse && m.ReplyTo.IsZero():
		return c, errors.New("BROWSE needs a reply-to destination")
	case c.Action == Remove && c.ID == "":
		return c, errors.New("REMOVE needs the property " + IDProperty)
	case has(m, StartProperty) != has(m, EndProperty):
		// ActiveMQ ignores half a range, and so removes every job.
		return c, fmt.Errorf("a range needs both %s and %s", StartProperty, EndProperty)
	case !has(m, StartProperty):
		return c, nil
	}
	from, fromErr := readNumber(m, StartProperty)
	to, toErr := readNumber(m, EndProperty)
	c.From, c.To = from, to
	return c, cmp.Or(fromErr, toErr)
}

// Select returns the unfinished jobs that a command applies to.
func (t *Table) Select(c Command) (entries []*Entry) {
	if c.Action == Remove {
		if e := t.Find(c.ID); e != nil && !e.Finished {
			entries = append(entries, e)
		}
		return entries
	}
	for _, e := range t.byRecord.From(0) {
		if e := *e; !e.Finished && c.From <= e.Due && e.Due <= c.To {
			entries = append(entries, e)
		}
	}
	return entries
}
