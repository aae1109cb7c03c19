package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/words"
)

// A tenure is the span over which one connection shows its node to be active. A
// node that is deposed closes its connections, so if a rival confirms a send
// wholly within that span, both were active. Sends that overlap prove nothing:
// a reply can be observed long after it was written.
type tenure struct {
	since        time.Duration // the first confirm
	challengedAt time.Duration // a rival confirmed a send that began after that
	challenger   *node
}

func (r *run) declareExclusive(names []string) {
	for _, name := range names {
		n := r.node(name)
		for _, other := range names {
			if rival := r.node(other); rival != n && !slices.Contains(n.rivals, rival) {
				n.rivals = append(n.rivals, rival)
			}
		}
	}
}

// judgeSplitBrain runs when a request that began at beganAt is confirmed.
func (c *conn) judgeSplitBrain(beganAt time.Duration) {
	r, t := c.run, &c.tenure
	if t.since == never {
		t.since = r.now
		c.recordFirstConfirm()
		c.node.unchallenged = append(c.node.unchallenged, c)
	}
	if t.challengedAt < beganAt {
		what := fmt.Sprintf("%s confirmed sends on one connection both before and after %s confirmed one at %v",
			c.node.name, t.challenger.name, words.Round(t.challengedAt))
		r.splitBrains = append(r.splitBrains, incident(cause{class: SplitBrain, node: c.node.name, what: what}, t.since, t.challengedAt))
		t.challengedAt = never // once is enough for a connection
	}
	for _, rival := range c.node.rivals {
		for len(rival.unchallenged) > 0 && rival.unchallenged[0].tenure.since < beganAt {
			challenged := &rival.unchallenged[0].tenure
			challenged.challengedAt, challenged.challenger = r.now, c.node
			rival.unchallenged = rival.unchallenged[1:]
		}
	}
}

// unprobedNodes counts the exclusive nodes if the run has no probe to watch them.
func (r *run) unprobedNodes() int {
	for _, s := range r.streams {
		if s.probe {
			return 0
		}
	}
	count := 0
	for _, n := range r.nodes {
		if len(n.rivals) > 0 {
			count++
		}
	}
	return count
}
