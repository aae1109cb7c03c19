package broker

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
)

// Inventory is what waits in a store.
type Inventory struct {
	Queues []QueueStats
	// Transfers counts the queues' messages that are pinned to a link.
	Jobs, Transfers int
}

// Inventory returns what Open would find.
func (r *Recovery) Inventory() Inventory {
	inventory := Inventory{Jobs: r.jobs.Len() - r.jobs.Finished()}
	for _, q := range r.definedQueues() {
		inventory.Queues = append(inventory.Queues, q.stats())
	}
	slices.SortFunc(inventory.Queues, func(a, b QueueStats) int { return cmp.Compare(a.Name(), b.Name()) })
	for _, l := range r.links {
		inventory.Transfers += len(l.inDoubt)
	}
	return inventory
}

// definedQueues returns the queues that have a record of their own, oldest first.
func (r *Recovery) definedQueues() []*queue {
	return slices.DeleteFunc(r.queuesByAge(), func(q *queue) bool { return q.deleted || q.destination.IsZero() })
}

func (r *Recovery) queuesByAge() []*queue {
	return slices.SortedFunc(maps.Values(r.queues), func(a, b *queue) int { return cmp.Compare(a.id, b.id) })
}

// Describe says what kind of record has that key.
func (r *Recovery) Describe(key journal.Key) string {
	switch q := r.queues[key.Table]; {
	case key.Table == looseTable:
		return "a definition, a scheduled job or a message for several queues"
	case r.links[key.Table] != nil:
		return "a link's note of a transfer"
	case q != nil && !q.destination.IsZero():
		return "a message for " + q.stats().Name()
	}
	return "a message for an unknown queue"
}
