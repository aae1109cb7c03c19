package scenarios

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/mqchaos/mqchaos/harness/drill"
)

// An eventLog is a drill.TimedWatcher that keeps a run's progress events. Read it once the run has ended.
type eventLog struct {
	mu     sync.Mutex
	events []progressEvent
}

type progressEvent struct {
	at   time.Duration
	text string
}

func (*eventLog) Planned(string)            {}
func (*eventLog) Happened(string)           {}
func (*eventLog) Progressed(drill.Progress) {}

func (l *eventLog) HappenedAt(at time.Duration, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, progressEvent{at, text})
}

// findTimes returns the time of each event whose text starts with prefix.
func (l *eventLog) findTimes(prefix string) (times []time.Duration) {
	for _, event := range l.events {
		if strings.HasPrefix(event.text, prefix) {
			times = append(times, event.at)
		}
	}
	return times
}

func (l *eventLog) String() string {
	var text strings.Builder
	for _, event := range l.events {
		fmt.Fprintln(&text, event.at, event.text)
	}
	return text.String()
}
