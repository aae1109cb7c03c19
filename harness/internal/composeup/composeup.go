// Package composeup starts a Compose project with testcontainers-go, in a child process.
//
// That library reads its settings once for a process, and the harness must turn off its reaper,
// Ryuk, whose image needs a registry. In a child, that leaves the user's own testcontainers alone.
// The child is a second copy of the running executable, which this package's init function diverts.
package composeup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/sirupsen/logrus"
	"github.com/testcontainers/testcontainers-go/log"
	"github.com/testcontainers/testcontainers-go/modules/compose"
)

const (
	childVariable = "MQCHAOS_COMPOSE_UP"
	// replyDescriptor is the child's end of a pipe for the reply. Compose writes to the standard streams.
	replyDescriptor = 3
)

// A Request says what to start. It reaches the child through a pipe, since Variables may be secret.
type Request struct {
	DockerHost, Project, File string
	// Variables are those that the file's secrets and configs name.
	Variables map[string]string
}

type reply struct{ Error string }

func init() {
	if os.Getenv(childVariable) == "" {
		return
	}
	var answer reply
	if err := serveRequest(); err != nil {
		answer.Error = err.Error()
	}
	_ = json.NewEncoder(os.NewFile(replyDescriptor, "reply")).Encode(answer) // Fails only if the parent is gone.
	os.Exit(0)
}

func serveRequest() error {
	var request Request
	if err := json.NewDecoder(os.Stdin).Decode(&request); err != nil {
		return err
	}
	go func() { // The input ends if the parent dies. The watchdog then sweeps, so nothing more may be created.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	log.SetDefault(log.NewNoopLogger()) // It prints ten lines about the engine on first contact.
	logrus.SetLevel(logrus.ErrorLevel)  // The parent has shown the file's warnings.
	project, err := compose.NewDockerComposeWith(compose.StackIdentifier(request.Project), compose.WithStackFiles(request.File))
	if err != nil {
		return err
	}
	return project.WithEnv(request.Variables).Up(context.Background())
}

// Start builds, creates and starts the project.
func Start(ctx context.Context, request Request) error {
	answer, err := callChild(ctx, request)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("run Compose in a child process: %w", err)
	case answer.Error != "":
		return errors.New(answer.Error)
	}
	return nil
}

func callChild(ctx context.Context, request Request) (answer reply, err error) {
	executable, err := os.Executable()
	if err != nil {
		return answer, err
	}
	replyReader, replyWriter, err := os.Pipe()
	if err != nil {
		return answer, err
	}
	defer replyReader.Close()
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	child := exec.CommandContext(ctx, executable)
	// testcontainers ignores the Docker context, so it is told which engine that chose.
	child.Env = append(os.Environ(), childVariable+"=1", "TESTCONTAINERS_RYUK_DISABLED=true", "DOCKER_HOST="+request.DockerHost)
	child.Stdout, child.Stderr, child.ExtraFiles = os.Stdout, os.Stderr, []*os.File{replyWriter}
	input, err := child.StdinPipe()
	if err == nil {
		err = child.Start()
	}
	replyWriter.Close()
	if err != nil {
		return answer, err
	}
	err = json.NewEncoder(input).Encode(request)
	if err == nil {
		err = json.NewDecoder(replyReader).Decode(&answer)
	}
	kill()           // With the race detector, an exit takes a second.
	_ = child.Wait() // It reports the kill.
	return answer, err
}
