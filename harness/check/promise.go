package check

import (
	"fmt"
	"strings"
	"time"
)

// Promise is one term that a stream is judged by. It is a comparable value with
// a text form, such as "in-order" or "max-outage=2s", so it can be saved.
//
// Whatever is promised, a confirmed persistent message must arrive, intact and
// where it belongs. With no promise at all, duplicates fail too.
type Promise struct {
	name  string
	limit time.Duration
}

const (
	atLeastOnce      = "at-least-once"
	noDuplicates     = "no-duplicates"
	inOrder          = "in-order"
	maxOutage        = "max-outage"
	onTime           = "on-time"
	asIfDurable      = "as-if-durable"
	allowDeadLetters = "allow-dead-letters"
	noFaults         = "no-faults"
	allowUnavailable = "allow-unavailable"

	noDuplicatesPerConnection = "no-duplicates-per-connection"
)

// AtLeastOnce promises that nothing confirmed is lost. Duplicates are counted
// and do not fail, unless [NoDuplicates] is promised as well.
func AtLeastOnce() Promise { return Promise{name: atLeastOnce} }

// NoDuplicates promises that nothing confirmed is lost, and that nothing comes
// again once its acknowledgement is confirmed. Where acknowledgements get no
// reply it cannot be checked, and makes the run inconclusive.
func NoDuplicates() Promise { return Promise{name: noDuplicates} }

// NoDuplicatesPerConnection is the part of [NoDuplicates] that needs no replies to
// acknowledgements: no message comes twice on one connection with no fault in between.
func NoDuplicatesPerConnection() Promise { return Promise{name: noDuplicatesPerConnection} }

// InOrder promises that a lone consumer sees each producer's messages in
// the order they were confirmed. Do not promise it across a link between brokers.
func InOrder() Promise { return Promise{name: inOrder} }

// MaxOutage promises that neither confirms nor deliveries pause for longer than budget.
func MaxOutage(budget time.Duration) Promise { return Promise{name: maxOutage, limit: budget} }

// OnTime promises that a scheduled message arrives within slack of being due.
func OnTime(slack time.Duration) Promise { return Promise{name: onTime, limit: slack} }

// AsIfDurable holds non-persistent messages to the promise of persistent ones.
// With a kill it makes a control, which shows that loss is caught.
func AsIfDurable() Promise { return Promise{name: asIfDurable} }

// AllowDeadLetters declares that a message seen on a dead letter queue is not lost.
func AllowDeadLetters() Promise { return Promise{name: allowDeadLetters} }

// AllowUnavailable declares that traffic may stop while a node is down, although others could serve.
func AllowUnavailable() Promise { return Promise{name: allowUnavailable} }

// NoFaults declares that the run needs no fault to pass, as a control run does.
func NoFaults() Promise { return Promise{name: noFaults} }

// IsMaxOutage reports whether the promise is a [MaxOutage], with any budget.
func (p Promise) IsMaxOutage() bool { return p.name == maxOutage }

// String returns the text form.
func (p Promise) String() string {
	if p.name == maxOutage || p.name == onTime {
		return p.name + "=" + p.limit.String()
	}
	return p.name
}

// MarshalText returns the text form.
func (p Promise) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads the text form.
func (p *Promise) UnmarshalText(text []byte) error {
	name, limit, limited := strings.Cut(string(text), "=")
	parsed := Promise{name: name}
	if limited {
		var err error
		if parsed.limit, err = time.ParseDuration(limit); err != nil {
			return fmt.Errorf("promise %q: %w", text, err)
		}
	}
	if _, err := termsOf([]Promise{parsed}); err != nil {
		return err
	}
	if limited && parsed.String() == name {
		return fmt.Errorf("promise %q takes no limit", name)
	}
	*p = parsed
	return nil
}

// terms are a set of promises, resolved. Of two that overlap, the stricter holds.
type terms struct {
	atLeastOnce, noDuplicates, inOrder          bool
	asIfDurable, allowDeadLetters, noFaults     bool
	noDuplicatesPerConnection, allowUnavailable bool
	maxOutage, maxLateness                      time.Duration
}

func (t *terms) allowDuplicates() bool { return t.atLeastOnce && !t.noDuplicates }

func termsOf(promises []Promise) (terms, error) {
	t := terms{maxOutage: never, maxLateness: never}
	flags := map[string]*bool{
		atLeastOnce: &t.atLeastOnce, noDuplicates: &t.noDuplicates, inOrder: &t.inOrder,
		asIfDurable: &t.asIfDurable, allowDeadLetters: &t.allowDeadLetters, noFaults: &t.noFaults,
		noDuplicatesPerConnection: &t.noDuplicatesPerConnection, allowUnavailable: &t.allowUnavailable,
	}
	limits := map[string]*time.Duration{maxOutage: &t.maxOutage, onTime: &t.maxLateness}
	for _, p := range promises {
		switch flag, limit := flags[p.name], limits[p.name]; {
		case flag != nil:
			*flag = true
		case limit == nil:
			return t, fmt.Errorf("unknown promise %q", p.name)
		case p.limit <= 0:
			return t, fmt.Errorf("promise %q needs a limit above zero, as in %s=2s", p.name, p.name)
		default:
			*limit = min(*limit, p.limit)
		}
	}
	return t, nil
}
