package drill

import (
	"errors"
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/harness/check"
)

// An Allowance is something that the stack is allowed to do. Losing a message never is.
type Allowance string

// The allowances.
const (
	Duplicate    Allowance = "duplicate"
	Reordered    Allowance = "reordered"
	DeadLettered Allowance = "dead-lettered"
	// Unavailable lets traffic stop while a node is down, although a URL names others.
	Unavailable Allowance = "unavailable"
)

// Allowances returns them all.
func Allowances() []Allowance { return []Allowance{Duplicate, Reordered, DeadLettered, Unavailable} }

// Rules are the stack's promise. The zero value is the strictest: every confirmed
// message arrives once and in order, however long that takes.
type Rules struct {
	Allow []Allowance `json:"allow,omitempty"`
	// MaxOutage, unless 0, is the longest that confirms or deliveries may pause.
	MaxOutage time.Duration `json:"max_outage_ns,omitempty"`
	// Control means that the run has no faults, and needs none to pass.
	Control bool `json:"control,omitempty"`
}

func (r Rules) validate() error {
	for _, allowance := range r.Allow {
		if !slices.Contains(Allowances(), allowance) {
			return unknown("allowance", allowance, Allowances())
		}
	}
	if r.MaxOutage < 0 {
		return errors.New("the longest outage must not be negative")
	}
	return nil
}

func (r Rules) allows(a Allowance) bool { return slices.Contains(r.Allow, a) }

func (r Rules) promises() []check.Promise {
	return r.amend([]check.Promise{check.NoDuplicates(), check.InOrder()})
}

// narrowDuplicates replaces no-duplicates by the part of it that can be checked where acknowledgements get no reply.
func narrowDuplicates(promises []check.Promise) []check.Promise {
	promises = slices.Clone(promises)
	if i := slices.Index(promises, check.NoDuplicates()); i >= 0 {
		promises[i] = check.NoDuplicatesPerConnection()
	}
	return promises
}

// amend applies the rules on top of other promises.
func (r Rules) amend(promises []check.Promise) []check.Promise {
	promises = slices.DeleteFunc(slices.Clone(promises), func(p check.Promise) bool {
		return r.allows(Duplicate) && (p == check.NoDuplicates() || p == check.NoDuplicatesPerConnection()) ||
			r.allows(Reordered) && p == check.InOrder() ||
			r.MaxOutage > 0 && p.IsMaxOutage()
	})
	add := func(applies bool, promise check.Promise) {
		if applies && !slices.Contains(promises, promise) {
			promises = append(promises, promise)
		}
	}
	add(r.allows(Duplicate), check.AtLeastOnce())
	add(r.allows(DeadLettered), check.AllowDeadLetters())
	add(r.allows(Unavailable), check.AllowUnavailable())
	add(r.MaxOutage > 0, check.MaxOutage(r.MaxOutage))
	add(r.Control, check.NoFaults())
	return promises
}
