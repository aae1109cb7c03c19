package check

import (
	"fmt"
	"slices"
)

func (sub *subscription) admits(m *message) bool {
	return len(sub.accepts) == 0 || slices.Contains(sub.accepts, sub.stream.lanes[m.lane].key)
}

func (sub *subscription) judgeRoute(m *message) {
	if !sub.admits(m) {
		sub.stream.report(cause{class: Misrouted, sub: sub, what: "arrived without matching"}, m)
	}
}

// reportStray fails both streams, since a test may verify only one of them.
func (c *conn) reportStray(home *stream, m *message) {
	home.report(cause{class: Misrouted, what: fmt.Sprintf("reached a consumer of stream %q", c.stream.name)}, m)
	c.stream.report(cause{class: Misrouted, what: fmt.Sprintf("of stream %q arrived here", home.name)}, m)
}
