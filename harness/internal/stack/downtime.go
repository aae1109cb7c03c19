package stack

import (
	"fmt"
	"slices"
	"sync"

	"github.com/mqchaos/mqchaos/harness/history"
)

// downtime tracks whether faults hold all the nodes at one end of a stream.
type downtime struct {
	stream string
	ends   []Group
	period *history.Period // Set while they do.
}

// AddStream declares a stream that passes through each of the groups. It is all-down
// whenever faults hold every node of one: no broker could serve, so that is no outage.
func (s *Stack) AddStream(stream history.Stream, ends ...Group) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.downtime, func(d *downtime) bool { return d.stream == stream.Name }) {
		return fmt.Errorf("the stack already has traffic called %q; two would take each other's messages", stream.Name)
	}
	s.Recorder.Stream(stream)
	s.downtime = append(s.downtime, &downtime{stream: stream.Name, ends: ends})
	s.updateDowntime()
	return nil
}

func (n *Node) setOut(out bool) {
	n.stack.mu.Lock()
	defer n.stack.mu.Unlock()
	if out {
		n.stack.beginHold()
	}
	n.out.Store(out)
	n.stack.updateDowntime()
}

// hinder counts the nodes as held by a fault until release is first called.
func (g Group) hinder() (release func()) {
	count := func(by int32) {
		for _, n := range g {
			n.stack.mu.Lock()
			n.hindrances.Add(by)
			n.stack.updateDowntime()
			n.stack.mu.Unlock()
		}
	}
	if len(g) > 0 {
		g[0].stack.beginHold()
	}
	count(1)
	return sync.OnceFunc(func() { count(-1) })
}

func (s *Stack) updateDowntime() {
	for _, d := range s.downtime {
		down := slices.ContainsFunc(d.ends, Group.allOut)
		switch {
		case down && d.period == nil:
			d.period = s.Recorder.Period(history.AllDown, d.stream)
		case !down && d.period != nil:
			d.period.End()
			d.period = nil
		}
	}
}

func (g Group) allOut() bool {
	return !slices.ContainsFunc(g, func(n *Node) bool { return !n.isHeld() })
}

func (n *Node) isHeld() bool { return n.out.Load() || n.hindrances.Load() > 0 }
