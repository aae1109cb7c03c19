package drill

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/chaos"
)

// DryRun describes a run without Docker: its plan, each fault, and every way in
// which the Compose files would be rewritten. If they would be refused, there is
// both a description and an error.
func DryRun(ctx context.Context, plan Plan, options Options) (string, error) {
	d, err := prepare(ctx, plan, options)
	if d == nil {
		return "", err
	}
	var steps []string
	for _, step := range d.schedule.Steps {
		steps = append(steps, step.String())
	}
	text := d.describe() + section("faults", steps) + section("rewrites, in memory only", d.project.Rewrites) + section("refusals", d.project.Refusals)
	if _, refused := errors.AsType[errRefused](err); refused {
		err = fmt.Errorf("%s cannot be isolated: see the refusals", list(d.Files))
	}
	return text, err
}

func section(title string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n" + title + "\n  " + strings.Join(lines, "\n  ") + "\n"
}

func (d *drill) describe() string {
	public := d.public()
	var text strings.Builder
	text.WriteString("plan\n")
	row := func(applies bool, label, format string, args ...any) {
		if applies {
			fmt.Fprintf(&text, "  %-11s "+format+"\n", append([]any{label}, args...)...)
		}
	}
	row(true, "stack", "%s: %s", list(d.Files), list(d.project.ServiceNames()))
	for _, command := range public.Ready {
		row(true, "ready", "%v", command)
	}
	row(true, "send", "%v, %d a second for %v", d.Send, d.Rate, d.Duration)
	row(d.Body != "", "body", "%s", excerpt(public.Body))
	row(len(d.Headers) > 0, "headers", "%s", list(slices.Sorted(maps.Keys(d.Headers))))
	row(!d.Receive.IsZero(), "receive", "%v", d.Receive)
	row(d.IDFrom != "", "id from", "%s", excerpt(d.IDFrom))
	row(d.ReceiveExec.Service != "", "receive", "the ids listed by %v", public.ReceiveExec)
	row(d.ReceiveFunc != nil, "receive", "the ids listed by a function")
	row(!d.DeadLetter.IsZero(), "dead letter", "%v", d.DeadLetter)
	row(d.Control, "faults", "none: this is a control run")
	row(!d.Control, "faults", "%s of %s: up to %d, about every %v, %s",
		list(d.Faults), list(d.schedule.Targets), len(d.schedule.Steps), d.FaultInterval, d.describeMaxDown())
	if i := slices.IndexFunc(d.schedule.Steps, func(step chaos.Step) bool { return step.Long }); i >= 0 {
		row(true, "", "some last %v, to outlast failure detectors; --fault-duration changes that", d.schedule.Steps[i].For)
	}
	row(!d.Control && !d.FaultDuration.IsZero(), "", "each lasts %v", d.FaultDuration)
	row(true, "promise", "%s", list(d.describePromise()))
	row(len(d.Allow) > 0, "allowed", "%s", list(d.Allow))
	row(true, "seed", "%d", d.settings.Seed)
	row(true, "evidence", "%s", d.settings.Dir)
	return text.String()
}

func (d *drill) describeMaxDown() string {
	if d.MaxDown == 0 && slices.ContainsFunc(d.Faults, fault.Kind.OnDisk) {
		return "1 node or disk down at a time"
	}
	return fmt.Sprintf("at most %d down at a time", max(1, d.MaxDown))
}

func (d *drill) describePromise() []string {
	rules, terms := d.rules(), []string{"nothing lost"}
	add := func(applies bool, term string) {
		if applies {
			terms = append(terms, term)
		}
	}
	add(!rules.allows(Duplicate), d.describeDuplicates())
	add(!rules.allows(Reordered), "in order")
	add(!d.DeadLetter.IsZero() && !rules.allows(DeadLettered), "no dead letters")
	add(!d.Control && len(d.Send.hosts) > 1 && !rules.allows(Unavailable), "a takeover after each crash")
	add(rules.MaxOutage > 0, fmt.Sprintf("no outage over %v", rules.MaxOutage))
	add(len(d.Exclusive) > 0, "only one active of "+strings.Join(d.Exclusive, " and "))
	return terms
}

// describeDuplicates narrows the default as far as the protocol settles it. The broker's dialect settles the rest.
func (d *drill) describeDuplicates() string {
	receive := d.Receive
	if receive.IsZero() {
		receive = d.Send
	}
	switch {
	case d.lists():
	case receive.isRabbit():
		return "no duplicates on one connection (acknowledgements get no reply)"
	case receive.protocol == client.AMQP:
		return "no duplicates on one connection (or at all, if acknowledgements get a reply)"
	}
	return "no duplicates"
}

// excerpt shows the user's text on one line, which it cannot break out of.
func excerpt(text string) string {
	const limit = 80
	if runes := []rune(text); len(runes) > limit {
		text = string(runes[:limit]) + "..."
	}
	return fmt.Sprintf("%#q", text)
}
