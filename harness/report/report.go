// Package report presents the judgement on a run: as text for a terminal or a
// failing test, as a page for people, and as JSON, JUnit XML and Markdown for
// programs and CI. It judges nothing itself, and needs only the evidence folder.
//
// Whatever came from a user or a broker stays text in every format.
package report

import (
	"time"

	"github.com/mqchaos/mqchaos/harness/check"
)

// Run is the judgement on a whole run.
type Run struct {
	Name     string        `json:"name,omitempty"`
	Seed     uint64        `json:"seed"`
	Command  []string      `json:"command,omitempty"` // that makes such a run, as words for a shell
	Began    time.Time     `json:"began,omitzero"`
	Duration time.Duration `json:"duration_ns,omitempty"`
	Dir      string        `json:"-"`               // the evidence folder
	Error    string        `json:"error,omitempty"` // what kept the run from being judged in full
	// Notes say what else a reader should know, such as which queues were declared.
	Notes []string `json:"notes,omitempty"`
	// TestPassed means that the run was part of a Go test whose own assertions held.
	TestPassed bool `json:"test_passed,omitempty"`
	// Targets says how often random faults hit each of their targets.
	Targets []Target       `json:"targets,omitempty"`
	Nodes   []Node         `json:"nodes,omitempty"`
	Streams []check.Result `json:"streams,omitempty"` // each holds the promises it was judged by
}

// Target is a node that random faults were aimed at.
type Target struct {
	Name   string `json:"name"`
	Faults int    `json:"faults"`
}

// Node is one container of a run.
type Node struct {
	Name    string `json:"name"`
	Image   string `json:"image"`
	ImageID string `json:"image_id"`
	Boots   []Boot `json:"boots,omitempty"`
}

// Boot is one life of a container, timed by the engine's clock.
type Boot struct {
	Began       time.Time `json:"began"`
	Ended       time.Time `json:"ended,omitzero"` // zero if it ran to the end
	ExitStatus  int       `json:"exit_status,omitempty"`
	OutOfMemory bool      `json:"out_of_memory,omitempty"` // the kernel killed a process in it
}

// Verdict is the worst of the streams'. A run with an error cannot pass, and one
// in which no stream was judged passes only on a test's own assertions.
func (r Run) Verdict() check.Verdict {
	verdict := check.Pass
	if r.doubt() != "" {
		verdict = check.Inconclusive
	}
	for _, s := range r.Streams {
		if s.Verdict == check.Fail {
			return check.Fail
		}
		if s.Verdict != check.Pass {
			verdict = check.Inconclusive
		}
	}
	return verdict
}

// doubt is why the run cannot pass, whatever its streams show.
func (r Run) doubt() string {
	if r.Error == "" && len(r.Streams) == 0 && !r.TestPassed {
		return "no stream was judged"
	}
	return r.Error
}

func (r Run) anomalies() map[check.Class]int {
	counts := map[check.Class]int{}
	for _, s := range r.Streams {
		for _, a := range s.Anomalies {
			counts[a.Class] += a.Count
		}
	}
	return counts
}
