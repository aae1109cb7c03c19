package evidence

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/events"
	moby "github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/harness/report"
)

// Docker forgets how a boot ended as soon as the next begins, and keeps only its
// latest few events. So they are written down as they come, where the watchdog finds them.
const bootsFile = "boots.jsonl"

func watchBoots(ctx context.Context, docker *moby.Client, containers moby.Filters) moby.EventsResult {
	filters := containers.Clone().Add("type", string(events.ContainerEventType)).
		Add("event", string(events.ActionStart), string(events.ActionOOM), string(events.ActionDie))
	return docker.Events(ctx, moby.EventsListOptions{Filters: filters})
}

// journalBoots ends with the stream. If that or the file fails early, only
// earlier boots are known, and the latest.
func journalBoots(stream moby.EventsResult, privateDir string) {
	file, err := os.Create(filepath.Join(privateDir, bootsFile))
	if err != nil {
		return
	}
	defer file.Close()
	for journal := json.NewEncoder(file); ; {
		select {
		case event := <-stream.Messages:
			_ = journal.Encode(event)
		case <-stream.Err: //nolint:errcheck // Any end of the stream ends the journal.
			return
		}
	}
}

// readBoots returns the boots by container id.
func readBoots(privateDir string) map[string][]report.Boot {
	all := map[string][]report.Boot{}
	file, err := os.Open(filepath.Join(privateDir, bootsFile))
	if err != nil {
		return all
	}
	defer file.Close()
	for journal := json.NewDecoder(file); ; {
		var event events.Message
		if journal.Decode(&event) != nil {
			return all
		}
		boots, at := all[event.Actor.ID], time.Unix(0, event.TimeNano).UTC()
		switch latest := len(boots) - 1; {
		case event.Action == events.ActionStart:
			all[event.Actor.ID] = append(boots, report.Boot{Began: at})
		case latest < 0:
		case event.Action == events.ActionOOM:
			boots[latest].OutOfMemory = true
		default:
			boots[latest].Ended = at
			boots[latest].ExitStatus, _ = strconv.Atoi(event.Actor.Attributes["exitCode"]) // 0 if Docker does not say.
		}
	}
}

// withLatestBoot adds what the container's state shows, whose events may still have been on their way.
func withLatestBoot(boots []report.Boot, state *container.State) []report.Boot {
	began, err := time.Parse(time.RFC3339Nano, state.StartedAt)
	if err != nil || began.IsZero() {
		return boots
	}
	if len(boots) == 0 || boots[len(boots)-1].Began.Before(began) {
		boots = append(boots, report.Boot{Began: began})
	}
	if latest := &boots[len(boots)-1]; !state.Running {
		latest.Ended, _ = time.Parse(time.RFC3339Nano, state.FinishedAt) // Zero if Docker does not say.
		latest.ExitStatus, latest.OutOfMemory = state.ExitCode, latest.OutOfMemory || state.OOMKilled
	}
	return boots
}
