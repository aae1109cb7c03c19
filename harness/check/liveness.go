package check

import (
	"cmp"
	"slices"

	"github.com/mqchaos/mqchaos/harness/internal/event"
)

func (r *run) reportUnavailable(e *event.Event) error {
	s, err := r.stream(e.Stream)
	if err != nil {
		return err
	}
	s.counts.Unavailable++
	if !r.terms.allowUnavailable {
		s.reportLiveness(cause{class: Unavailable, what: cmp.Or(e.Detail, "traffic did not resume")}, e.Nodes)
	}
	return nil
}

// reportRestartFailure fails every stream that is still running, since a test may verify only one.
func (r *run) reportRestartFailure(e *event.Event) {
	for _, s := range r.streams {
		if s.drain.endedAt == never {
			s.reportLiveness(cause{class: RestartFailed, node: e.Node, what: cmp.Or(e.Detail, e.Node+" did not start again")}, []string{e.Node})
		}
	}
}

// reportLiveness blames the latest fault on one of the nodes, or else the latest of all.
func (s *stream) reportLiveness(c cause, nodes []string) {
	found := incident(c, 0, s.run.now)
	for f := range s.faults {
		if slices.ContainsFunc(f.nodes, func(name string) bool { return slices.Contains(nodes, name) }) {
			found.fault = f
		}
	}
	s.findings = append(s.findings, found)
}

// isServedBy reports whether one of the nodes is confirming the stream's sends. Behind a proxy, only a probe shows that.
func (s *stream) isServedBy(nodes []string) bool {
	return slices.ContainsFunc(nodes, func(name string) bool {
		return slices.ContainsFunc(s.run.node(name).producers, func(c *conn) bool { return c.stream == s || c.stream.probe })
	})
}

// recordFirstConfirm counts a takeover if the connection replaces one to a node that a fault still holds.
func (c *conn) recordFirstConfirm() {
	if !c.closed {
		c.node.producers = append(c.node.producers, c)
	}
	for _, f := range c.run.unhealed {
		exposed := c.stream.exposures.at(f.number)
		if exposed.hitServingNode && c.openedAt > f.beganAt && !slices.Contains(f.nodes, c.node.name) {
			exposed.takeover = true
		}
	}
}
