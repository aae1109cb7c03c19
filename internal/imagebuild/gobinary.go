package imagebuild

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/mqchaos/mqchaos/internal/engine"
)

const module = "github.com/mqchaos/mqchaos"

// GoBinary compiles one of this module's commands, such as
// "./brokerimg/cmd/mqbroker", into a static executable for the Docker engine's
// architecture. The same source gives the same bytes.
//
// It needs the Go tool and this module's source.
func GoBinary(ctx context.Context, command string) ([]byte, error) {
	arch, err := engine.Architecture(ctx)
	if err != nil {
		return nil, err
	}
	root, err := sourceRoot(ctx)
	if err != nil {
		return nil, err
	}
	// Building in our own root uses our go.sum. The importer's need not list
	// the dependencies of a command that it does not import.
	goTool := func(args ...string) (string, error) {
		cmd := exec.CommandContext(ctx, "go", args...)
		cmd.Dir = root
		cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch, "GOWORK=off", "GOFLAGS=")
		return Run(cmd)
	}

	sources, err := goTool("list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", command)
	if err != nil {
		return nil, err
	}
	if err := declareTestInputs(append(strings.Split(sources, "\n"), root)); err != nil {
		return nil, err
	}

	dir, err := os.MkdirTemp("", "mqchaos-build-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "binary")
	if _, err := goTool("build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, command); err != nil {
		return nil, err
	}
	return os.ReadFile(binary)
}

// sourceRoot finds this module where the running program was compiled from, since
// the command line runs in repositories that have nothing to do with Go. A program
// that was moved, or built with -trimpath or from vendor/, which lacks the commands,
// must run in a module that requires this one.
func sourceRoot(ctx context.Context) (string, error) {
	_, file, _, _ := runtime.Caller(0)
	root := filepath.Join(filepath.Dir(file), "..", "..")
	if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil && filepath.IsAbs(root) {
		return root, nil
	}
	root, err := Run(exec.CommandContext(ctx, "go", "list", "-mod=readonly", "-m", "-f", "{{.Dir}}", module))
	if err != nil {
		return "", fmt.Errorf("find the source of %s, which must stay where it was built: %w", module, err)
	}
	if root == "" {
		return "", fmt.Errorf("the module cache lacks the source; run go mod download %s", module)
	}
	return root, nil
}

// declareTestInputs lists each directory, which makes `go test` count its files
// among the running test's inputs. It cannot see what a child compiler reads,
// and would otherwise serve a cached pass after the command's source changed.
func declareTestInputs(dirs []string) error {
	for _, dir := range dirs {
		if _, err := os.ReadDir(dir); err != nil {
			return err
		}
	}
	return nil
}

// Run runs a build tool and returns its trimmed output. If the tool fails, the
// error holds what it wrote to standard error.
func Run(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(out)), nil
}
