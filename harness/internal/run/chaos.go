package run

import (
	"context"
	"slices"

	"github.com/mqchaos/mqchaos/harness/internal/chaos"
	"github.com/mqchaos/mqchaos/harness/report"
)

// PlayFaults carries out a schedule that the player has checked, and enters in the reports which targets it hit.
func (r *Run) PlayFaults(ctx context.Context, player chaos.Player, schedule chaos.Schedule, suitable chaos.Suitability) (chaos.Schedule, error) {
	for _, exclusion := range suitable.Exclusions {
		r.Note(exclusion)
	}
	for _, name := range slices.Sorted(slices.Values(slices.Concat(schedule.Targets, schedule.TargetOrder))) {
		r.addFaultCount(name, 0)
	}
	player.Hit = func(node string) { r.addFaultCount(node, 1) }
	return player.Play(ctx, schedule, suitable)
}

func (r *Run) addFaultCount(node string, count int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.targets, func(target report.Target) bool { return target.Name == node }); i >= 0 {
		r.targets[i].Faults += count
	} else {
		r.targets = append(r.targets, report.Target{Name: node, Faults: count})
	}
}
