package harness

import (
	"testing"

	"gotest.tools/v3/assert"
)

// survivor is a test that goes on after it is failed.
type survivor struct{ testing.TB }

func (survivor) Fatal(...any) {}

func TestTheReportLearnsTheFirstCauseOfFailure(t *testing.T) {
	whole := &witness{TB: survivor{t}}
	subtest := &witness{TB: survivor{t}, parent: whole}
	assert.NilError(t, whole.failure())

	subtest.Fatalf("run %q: status %d", "ls", 2)
	whole.Fatal("a consequence")
	assert.Error(t, whole.failure(), `run "ls": status 2`)
}
