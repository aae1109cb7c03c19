package watchdog

import (
	"os"
	"testing"

	"gotest.tools/v3/assert"
)

func TestAClaimSaysWhetherARunHasEndedAndWhoseItWas(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	const project = "mqchaos-abcdefghij"
	me, other := os.Geteuid(), os.Geteuid()+1
	assert.Equal(t, stateOf(project, me), Unknown)

	held, err := claim(project, t.TempDir())
	assert.NilError(t, err)
	assert.Equal(t, stateOf(project, me), Running)
	assert.Equal(t, stateOf(project, other), Running)

	assert.NilError(t, held.Close())
	assert.Equal(t, stateOf(project, me), Ended)
	assert.Equal(t, stateOf(project, other), Foreign)
}
