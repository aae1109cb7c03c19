package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
)

func isPlaceholder(node string) bool { return node == Active || node == Next }

// Suitability says which targets each kind of fault is applied to.
type Suitability struct {
	targets       map[fault.Kind][]string
	writeDeadline time.Time // For all the disks together.
	// Exclusions has a sentence for each target that a kind leaves out.
	Exclusions []string
}

// Check decides which targets each kind suits, and refuses a schedule with a step that suits none.
// Traffic must be flowing, since a disk fault suits only a node whose disk that writes to.
func (p Player) Check(ctx context.Context, schedule Schedule) (Suitability, error) {
	suitable := Suitability{targets: map[fault.Kind][]string{}, writeDeadline: time.Now().Add(stack.FirstWriteTimeout)}
	if _, err := p.Stack.Group(schedule.Targets...); err != nil {
		return suitable, err
	}
	for _, step := range schedule.Steps {
		kind, decided := step.Fault.Kind, suitable.targets[step.Fault.Kind] != nil
		if !decided && slices.ContainsFunc(step.Fault.Nodes, isPlaceholder) {
			if err := p.findSuitableTargets(ctx, schedule, step.Fault, &suitable); err != nil {
				return suitable, err
			}
		}
		targets := suitable.targets[kind]
		if !slices.ContainsFunc(step.Fault.Nodes, isPlaceholder) {
			targets = step.Fault.Nodes[:1]
		}
		for _, target := range targets {
			f := p.resolve(step.Fault, target)
			victims, err := p.Stack.Victims(f)
			if err != nil {
				return suitable, err
			}
			if kind.TakesDown() && schedule.MaxDown > 0 && len(victims) > schedule.MaxDown {
				return suitable, fmt.Errorf("%v takes down %s, but at most %d may be down at once", f, victims, schedule.MaxDown)
			}
		}
	}
	return suitable, nil
}

func (p Player) findSuitableTargets(ctx context.Context, schedule Schedule, f fault.Fault, suitable *Suitability) error {
	candidates := schedule.TargetOrder
	if len(candidates) == 0 {
		candidates = schedule.Targets
	}
	var reasons []error
	for _, target := range candidates {
		if f.Kind.OnDisk() && !slices.Contains(schedule.Targets, target) {
			continue // A companion.
		}
		node, err := p.Stack.Node(target)
		if err != nil {
			return err
		}
		_, err = p.Stack.Victims(p.resolve(f, target))
		if err == nil && f.Kind.OnDisk() && len(p.Streams) > 0 {
			err = node.CheckDiskTarget(ctx, suitable.writeDeadline)
		}
		if err != nil {
			reasons = append(reasons, err)
			suitable.Exclusions = append(suitable.Exclusions, fmt.Sprintf("%s is not applied to %s: %v", f.Kind, target, err))
			continue
		}
		suitable.targets[f.Kind] = append(suitable.targets[f.Kind], target)
	}
	if suitable.targets[f.Kind] == nil {
		return fmt.Errorf("%s suits none of the targets: %w", f.Kind, errors.Join(reasons...))
	}
	return nil
}

// resolve replaces the placeholders of a fault by names.
func (p Player) resolve(f fault.Fault, target string) fault.Fault {
	f.Nodes = slices.Clone(f.Nodes)
	if i := slices.IndexFunc(f.Nodes, isPlaceholder); i >= 0 {
		f.Nodes[i] = target
	}
	if slices.Equal(f.Peers, []string{Others}) || slices.Equal(f.Peers, []string{fault.Clients}) {
		others := slices.DeleteFunc(p.Stack.All().Names(), func(name string) bool { return slices.Contains(f.Nodes, name) })
		if f.Peers[0] == Others {
			f.Peers = others
		}
		if _, err := p.Stack.Victims(f); err != nil {
			f.Peers = nil // The node has no such peers, so cut it from those it has.
		}
	}
	return f
}

var errMustWait = errors.New("an earlier fault must be healed first")

// aim settles whom a step strikes, if it may strike now. It sets Struck, and replaces
// [Next] by what a replay should hit: the active node if that is the choice, or else the name.
func (g *game) aim(ctx context.Context, step Step) (Step, stack.Group, error) {
	f, down, limit := step.Fault, g.down(), max(1, g.played.MaxDown)
	if f.Kind.TakesDown() && len(down) >= limit {
		return step, nil, errMustWait
	}
	target := ""
	if slices.ContainsFunc(f.Nodes, isPlaceholder) {
		active, err := g.findActive(ctx, down)
		if err != nil {
			return step, nil, err
		}
		if target = g.chooseTarget(step, active, down); target == "" {
			return step, nil, errMustWait
		}
		if slices.Contains(f.Nodes, Next) {
			step.Fault.Nodes = []string{target}
			if target == active {
				step.Fault.Nodes = []string{Active}
			}
		}
	}
	f = g.resolve(f, target)
	step.Struck = &f
	victims, err := g.Stack.Victims(f)
	if err != nil || len(down) == 0 {
		return step, victims, err
	}
	peersDown := f.Kind.OnNetwork() && !g.Stack.HasLinkWithout(f, down)
	if peersDown || victims.Intersects(down) || f.Kind.TakesDown() && len(down)+len(victims) > limit {
		return step, nil, errMustWait
	}
	return step, victims, nil
}

// chooseTarget covers every target before it repeats one. It returns "" if all that suit the step are down.
func (g *game) chooseTarget(step Step, active string, down stack.Group) string {
	candidates := slices.DeleteFunc(slices.Clone(g.suitable.targets[step.Fault.Kind]), func(name string) bool { return slices.Contains(down.Names(), name) })
	if step.Long && len(candidates) > 2 && g.isOnlyHost(active) { // Likely a proxy, whose failure no broker has to detect.
		candidates = slices.DeleteFunc(candidates, func(name string) bool { return name == active })
	}
	if len(candidates) == 0 {
		return ""
	}
	leastHit := slices.MinFunc(candidates, func(a, b string) int { return cmp.Compare(g.hitCounts[a], g.hitCounts[b]) })
	fewest := g.hitCounts[leastHit]
	prefersActive := slices.Contains(step.Fault.Nodes, Active) || g.hitCounts[active] == fewest || step.Long && fewest > 0
	if prefersActive && slices.Contains(candidates, active) {
		return active
	}
	return leastHit
}

// isOnlyHost reports whether the traffic's producers know no other node.
func (g *game) isOnlyHost(node string) bool {
	return len(g.Streams) > 0 && slices.Equal(g.Streams[0].Send.Nodes.Names(), []string{node})
}

// findActive returns the target that serves, or "" if none that is up is a broker. While
// nodes are down there may be none, so it then looks only until the next is due back.
func (g *game) findActive(ctx context.Context, down stack.Group) (string, error) {
	targets, err := g.Stack.Group(g.played.Targets...)
	if err != nil {
		return "", err
	}
	brokers := g.Stack.Brokers()
	candidates := slices.DeleteFunc(targets.Without(down), func(n *stack.Node) bool { return !slices.Contains(brokers, n) })
	switch {
	case len(candidates) == 0:
		return "", nil
	case len(candidates) == 1:
		return candidates[0].Name, nil
	case len(down) > 0:
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, g.inForce[0].ends)
		defer cancel()
	}
	serving, err := candidates.Serving(ctx)
	switch {
	case err != nil && len(g.inForce) > 0:
		return "", errMustWait
	case err != nil:
		return "", fmt.Errorf("find the active node: %w", err)
	case len(g.Streams) > 0 && slices.Contains(serving.Names(), g.Streams[0].ServedBy()):
		return g.Streams[0].ServedBy(), nil
	}
	return serving[0].Name, nil
}
