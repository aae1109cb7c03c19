package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

// One measure of each kind, so small that its figures mean nothing. Each still checks its counts.
func TestMeasuresRunAndArePublished(t *testing.T) {
	out, page := folder(t.TempDir()), filepath.Join(t.TempDir(), "page.md")
	for brokers, measures := range map[string]string{
		"disk":                    "disk",
		"mqbroker|tuned|RabbitMQ": "pipelined|native-sixteen|tls",
		"mqbroker":                "lone|amqp-sixteen|java-transacted|start|million|forwarding|jobs-redis|bridge|selectors|expiry|transactions-10|durable-10",
	} {
		p := plan{measures: "^(" + measures + ")$", brokers: brokers, repeats: 1, shrink: maxShrink}
		assert.NilError(t, measureInto(t.Context(), p, out))
	}
	assert.NilError(t, os.WriteFile(page, []byte("before\n"+tablesBegin+"stale\n"+tablesEnd+"after\n"), 0o600))

	assert.NilError(t, out.publish(page))

	text, err := os.ReadFile(page)
	assert.NilError(t, err)
	assert.Assert(t, cmp.Regexp(`^before\n(?s:.*)\| mqbroker \| ActiveMQ tuned \| RabbitMQ classic \| RabbitMQ quorum \|(?s:.*)\nafter\n$`, string(text)))
	assert.Assert(t, !strings.Contains(string(text), "stale"))
	assert.Equal(t, strings.Count(string(text), "`) |"), 18, "a row for each figure:\n%s", text)
	_, err = os.Stat(filepath.Join(filepath.Dir(page), chartFile))
	assert.NilError(t, err)
}

func TestAnUnknownMeasureIsAnError(t *testing.T) {
	var progress strings.Builder
	err := measure(t.Context(), plan{measures: "nonesuch", repeats: 1, shrink: 1}, &progress, nil)
	assert.Error(t, err, "the benchmark ended with status 1")
	assert.Assert(t, cmp.Contains(progress.String(), `no measure matches "nonesuch"`))
}
