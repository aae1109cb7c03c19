package run

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

// Settings are the choices about a run that do not concern its stack.
type Settings struct {
	// Name is what the reports call the run, and Command is what makes such a run.
	Name    string
	Command []string
	// InTest means that the run is part of a Go test, which has assertions of its own.
	InTest bool
	Seed   uint64
	// Dir is the evidence folder, which New creates.
	Dir string
	// Keep leaves the stack up if the run fails.
	Keep bool
}

// SettingsFromEnv reads MQCHAOS_SEED, MQCHAOS_KEEP and MQCHAOS_OUT. The evidence
// folder is one that no other run has, inside MQCHAOS_OUT or else inside
// artifacts/. A relative path starts at the root of the current Go module.
func SettingsFromEnv(name string) (Settings, error) {
	s := Settings{Name: name, Command: os.Args, Seed: uint64(rand.Uint32())} // Short enough to type.
	var err error
	if seed := os.Getenv("MQCHAOS_SEED"); seed != "" {
		if s.Seed, err = strconv.ParseUint(seed, 10, 64); err != nil {
			return s, fmt.Errorf("MQCHAOS_SEED is %q, but must be a whole number, 0 or more", seed)
		}
	}
	if keep := os.Getenv("MQCHAOS_KEEP"); keep != "" {
		if s.Keep, err = strconv.ParseBool(keep); err != nil {
			return s, fmt.Errorf("MQCHAOS_KEEP is %q, but must be 1 or 0", keep)
		}
	}
	out := cmp.Or(os.Getenv("MQCHAOS_OUT"), "artifacts")
	if !filepath.IsAbs(out) { // `go test` gives each package a working directory of its own.
		out = filepath.Join(moduleRoot(), out)
	}
	s.Dir, err = filepath.Abs(filepath.Join(out, folderName(name)))
	return s, err
}

var unsafeInFileName = regexp.MustCompile(`[^\pL\pN_-]+`)

func folderName(name string) string {
	return fmt.Sprintf("%.50s-%s-%06x", unsafeInFileName.ReplaceAllString(name, "-"), time.Now().Format("20060102-150405"), rand.N(1<<24))
}

// moduleRoot falls back to the working directory.
func moduleRoot() string {
	dir, _ := os.Getwd() // If it is unknown, so is the root.
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return "."
}
