package broker

import "maps"

// rememberedGroups is how many idle message groups a queue keeps with their consumer.
const rememberedGroups = 1 << 16

// groups sends all the messages of a group to one consumer.
type groups struct {
	owners map[uint32]*Consumer
	busy   int // groups that the last pruning had to keep
}

func (g *groups) belongsToOther(e *entry, c *Consumer) bool {
	if e.group == 0 {
		return false
	}
	owner := g.owners[e.group]
	return owner != nil && owner != c
}

// assignGroup notes that c takes the entry, and reports whether that makes c the owner of its group.
func (q *queue) assignGroup(c *Consumer, id uint64, e *entry) (first bool) {
	if e.group == 0 {
		return false
	}
	g := &q.groups
	first = g.owners[e.group] != c
	switch {
	case e.is(closesGroup):
		delete(g.owners, e.group)
		q.rewind(id)
	case first:
		if g.owners == nil || len(g.owners) >= rememberedGroups+2*g.busy {
			q.pruneGroups()
		}
		g.owners[e.group] = c
	}
	return first
}

// pruneGroups forgets the groups that have no message with a consumer. Moving those breaks no order.
func (q *queue) pruneGroups() {
	busy := map[uint32]*Consumer{}
	for _, t := range q.takers {
		for _, d := range t.consumer.unsettled.From(0) {
			if group := (*d).entry.group; q.groups.owners[group] == t.consumer {
				busy[group] = t.consumer
			}
		}
	}
	q.groups = groups{owners: busy, busy: len(busy)}
	q.rewind(0)
}

func (q *queue) releaseGroups(c *Consumer) {
	before := len(q.groups.owners)
	maps.DeleteFunc(q.groups.owners, func(_ uint32, owner *Consumer) bool { return owner == c })
	if len(q.groups.owners) < before {
		q.rewind(0)
	}
}

// rewind makes consumers look again at entries from id on, which they may have left to a group's owner.
func (q *queue) rewind(id uint64) {
	for _, t := range q.takers {
		for priority := range t.cursor {
			t.cursor[priority] = min(t.cursor[priority], id)
		}
	}
}
