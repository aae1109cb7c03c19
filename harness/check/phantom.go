package check

import (
	"fmt"

	"github.com/mqchaos/mqchaos/harness/internal/event"
)

// identify returns the message that a delivery carries, or reports that it is
// none of this stream's and returns nil.
func (c *conn) identify(e *event.Event) *message {
	if e.Stream == "" || e.Stream == c.stream.name {
		return c.stream.messageOrPhantom(e.Msg)
	}
	if home := c.run.streams[e.Stream]; home != nil {
		if m := home.message(e.Msg); m != nil {
			c.reportStray(home, m)
			return nil
		}
	}
	c.stream.reportPhantom(e.Msg)
	return nil
}

// messageOrPhantom can judge at once, because a send is recorded before it is written.
func (s *stream) messageOrPhantom(id uint64) *message {
	m := s.message(id)
	if m == nil {
		s.reportPhantom(id)
	}
	return m
}

func (s *stream) reportPhantom(id uint64) {
	s.findings = append(s.findings, finding{
		class: Phantom, what: "that nobody sent turned up",
		id: id, sentAt: never, to: s.run.now, pivot: s.run.now,
	})
}

func (c *conn) foreign(detail string) {
	what := fmt.Sprintf("a message with no readable id arrived (%q)", detail)
	c.stream.findings = append(c.stream.findings, incident(cause{class: Phantom, what: what}, 0, c.run.now))
}
