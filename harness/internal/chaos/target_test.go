package chaos

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
)

func TestEveryTargetIsHitBeforeOneIsRepeated(t *testing.T) {
	g := game{hitCounts: map[string]int{}, suitable: Suitability{targets: map[fault.Kind][]string{
		fault.KindKill: {"app", "proxy", "broker"}, fault.KindPowerLoss: {"broker"},
	}}}
	hitTarget := func(step Step, down ...*stack.Node) string {
		target := g.chooseTarget(step, "proxy", down)
		g.hitCounts[target]++
		return target
	}
	kill := Step{Fault: fault.Kill(Next)}
	assert.DeepEqual(t, []string{hitTarget(kill), hitTarget(kill), hitTarget(kill), hitTarget(kill)}, []string{"proxy", "app", "broker", "proxy"})

	assert.Equal(t, hitTarget(kill, &stack.Node{Name: "app"}), "broker")
	assert.Equal(t, hitTarget(Step{Fault: fault.PowerLoss(Next)}), "broker")
	assert.Equal(t, hitTarget(Step{Fault: fault.PowerLoss(Next)}, &stack.Node{Name: "broker"}), "")
	assert.Equal(t, hitTarget(Step{Fault: fault.Kill(Active)}), "proxy")
	assert.Equal(t, hitTarget(Step{Fault: fault.Kill(Next), Long: true}), "proxy")
	assert.Equal(t, hitTarget(kill), "app")
}
