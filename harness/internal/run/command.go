package run

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// TestCommand returns the command that runs the named test of this process
// again, with the same seed, from the root of its module.
func (s Settings) TestCommand() []string {
	command := []string{fmt.Sprintf("MQCHAOS_SEED=%d", s.Seed)}
	if broker := os.Getenv("MQCHAOS_BROKER"); broker != "" {
		command = append(command, "MQCHAOS_BROKER="+broker)
	}
	dir, _ := os.Getwd()                      // Without it,
	pkg, _ := filepath.Rel(moduleRoot(), dir) // the package is "./".
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(s.Name), "/", "$/^") + "$"
	command = append(command, "go", "test", "./"+pkg, "-count=1", "-run", pattern)
	for _, arg := range os.Args[1:] {
		if !strings.HasPrefix(arg, "-test.") {
			command = append(command, arg)
		}
	}
	return command
}
