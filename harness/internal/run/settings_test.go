package run_test

import (
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/internal/run"
)

func TestSettingsComeFromTheEnvironment(t *testing.T) {
	out := t.TempDir()
	t.Setenv("MQCHAOS_SEED", "81")
	t.Setenv("MQCHAOS_KEEP", "1")
	t.Setenv("MQCHAOS_OUT", out)
	first, err := run.SettingsFromEnv("Test/../../escape")
	assert.NilError(t, err)
	second, err := run.SettingsFromEnv("Test/../../escape")
	assert.NilError(t, err)

	assert.Equal(t, first.Seed, uint64(81))
	assert.Assert(t, first.Keep)
	assert.Equal(t, filepath.Dir(first.Dir), out)
	assert.Assert(t, first.Dir != second.Dir)
}

func TestEvidenceGoesToTheModulesRootByDefault(t *testing.T) {
	t.Setenv("MQCHAOS_OUT", "")
	settings, err := run.SettingsFromEnv("Test")
	assert.NilError(t, err)
	want, err := filepath.Abs("../../../artifacts")
	assert.NilError(t, err)
	assert.Equal(t, filepath.Dir(settings.Dir), want)
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, variable := range []string{"MQCHAOS_SEED", "MQCHAOS_KEEP"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "maybe")
			_, err := run.SettingsFromEnv("Test")
			assert.ErrorContains(t, err, variable+` is "maybe"`)
		})
	}
}
