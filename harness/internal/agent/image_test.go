package agent

import (
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/internal/engine"
)

func TestAPrebuiltAgentIsChosenByTheEngineAndNeedsNoGo(t *testing.T) {
	arch, err := engine.Architecture(t.Context())
	assert.NilError(t, err)
	t.Setenv("PATH", "")
	t.Cleanup(func() { Prebuilt = nil })

	_, err = executable(t.Context())
	assert.ErrorContains(t, err, "make install")

	agents := fstest.MapFS{"agents/linux-other": {Data: []byte("theirs")}}
	Prebuilt = agents
	_, err = executable(t.Context())
	assert.ErrorContains(t, err, "no fault agent for an engine on "+arch)

	agents["agents/linux-"+arch] = &fstest.MapFile{Data: []byte("ours")}
	binary, err := executable(t.Context())
	assert.NilError(t, err)
	assert.Equal(t, string(binary), "ours")
}
