package fault_test

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/fault"
)

func TestParseDurationRange(t *testing.T) {
	for text, expected := range map[string]fault.DurationRange{
		"45s":       {Min: 45 * time.Second, Max: 45 * time.Second},
		"1s-1m30s":  {Min: time.Second, Max: 90 * time.Second},
		"0.5s..2s":  {Min: 500 * time.Millisecond, Max: 2 * time.Second},
		"1s - 1.5s": {Min: time.Second, Max: 1500 * time.Millisecond},
	} {
		parsed, err := fault.ParseDurationRange(text)
		assert.NilError(t, err)
		assert.Equal(t, parsed, expected)
	}
	for text, expected := range map[string]string{
		"45": "neither a duration nor a range", "1-5s": "neither", "-5s": "neither", "1s-2s-3s": "neither",
		"5s-1s": "from the shorter to the longer", "0s": "within 1ms to 24h", "1s-25h": "within 1ms to 24h",
	} {
		_, err := fault.ParseDurationRange(text)
		assert.ErrorContains(t, err, expected, text)
	}
}

func FuzzParseDurationRange(f *testing.F) {
	f.Add("1s..1m30s")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := fault.ParseDurationRange(text)
		if err != nil {
			return
		}
		again, err := fault.ParseDurationRange(parsed.String())
		assert.NilError(t, err)
		assert.Equal(t, again, parsed)
	})
}
