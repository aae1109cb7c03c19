package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/drill"
)

func follow(live bool, d time.Duration) string {
	var out strings.Builder
	p := newProgress(&out, live)
	p.Planned("plan\n")
	p.Happened("a broker said \x1b[2J")
	p.Progressed(drill.Progress{Confirmed: 30, Received: 10})
	time.Sleep(d)
	p.stop()
	return out.String()
}

func TestALogGetsPlainLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.Equal(t, follow(false, 15*time.Second), "plan\n\n   0.0s  a broker said \\x1b[2J\n  10.0s  30 confirmed, 10 received\n")
	})
}

func TestATerminalGetsALiveLineThatIsErased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, last, _ := strings.Cut(follow(true, 250*time.Millisecond), "[2J\n")
		assert.Equal(t, last, eraseLine+"   0.1s  30 confirmed, 10 received"+eraseLine+"   0.2s  30 confirmed, 10 received"+eraseLine)
	})
}
