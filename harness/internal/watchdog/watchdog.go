// Package watchdog removes a run's containers, networks and volumes, even when
// the process that made them is killed.
//
// The watchdog is a second copy of the running executable, which this
// package's init function diverts before main or any test starts. It reads a
// pipe whose other end only its parent holds. The kernel closes that end however
// the parent dies, and the watchdog then saves the evidence and sweeps.
// It needs no image and no registry.
package watchdog

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/evidence"
)

const (
	projectVariable = "MQCHAOS_WATCHDOG_PROJECT"
	dirVariable     = "MQCHAOS_WATCHDOG_DIR"

	// Docker finishes creating what the parent asked for just before it died, so
	// the watchdog stays until it has found nothing new for this long.
	settleTime = 3 * time.Second
	patience   = 2 * time.Minute
)

func init() {
	if project := os.Getenv(projectVariable); project != "" {
		_, _ = io.Copy(io.Discard, os.Stdin) // However this ends, the parent is gone.
		salvage(os.Getenv(dirVariable), os.NewFile(parentStderr, "stderr"))
		sweepUntilSettled(project)
		os.RemoveAll(os.Getenv(dirVariable))
		os.Exit(0)
	}
}

// parentStderr is the watchdog's copy of its parent's standard error. `go test`
// waits a while for it to close. As descriptor 2, a broken pipe would be fatal.
const parentStderr = 3

func salvage(privateDir string, stderr *os.File) {
	defer stderr.Close()
	switch dir, err := evidence.Salvage(privateDir); {
	case err != nil:
		fmt.Fprintln(stderr, "mqchaos: the run was cut short, and its evidence is incomplete:", err)
	case dir != "":
		fmt.Fprintln(stderr, "mqchaos: the run was cut short; report, history and logs in", dir)
	}
}

func sweepUntilSettled(project string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for lastFind := time.Now(); time.Since(lastFind) < settleTime && ctx.Err() == nil; time.Sleep(retryInterval) {
		if found, err := sweepOnce(ctx, project); found > 0 || err != nil {
			lastFind = time.Now()
		}
	}
	if ctx.Err() == nil {
		os.Remove(claimFile(project))
	}
}

// A Watchdog guards one Compose project.
type Watchdog struct {
	// Dir is a private directory that is removed with the project.
	Dir string

	process  *exec.Cmd
	lifeline io.Closer
	project  string
	claim    *os.File
}

// Start guards a project. Call it before creating anything.
func Start(project string) (_ *Watchdog, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("start the watchdog: %w", err)
	}
	w := &Watchdog{process: exec.Command(self), project: project}
	if w.Dir, err = os.MkdirTemp("", project+"-"); err != nil {
		return nil, fmt.Errorf("start the watchdog: %w", err)
	}
	if w.claim, err = claim(project, w.Dir); err != nil {
		os.RemoveAll(w.Dir)
		return nil, fmt.Errorf("start the watchdog: %w", err)
	}
	w.process.Env = append(os.Environ(), projectVariable+"="+project, dirVariable+"="+w.Dir)
	w.process.ExtraFiles = []*os.File{os.Stderr}
	// In a session of its own, Ctrl+C and signals to the process group miss it.
	w.process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if w.lifeline, err = w.process.StdinPipe(); err == nil {
		err = w.process.Start()
	}
	if err != nil {
		w.claim.Close()
		os.Remove(claimFile(project))
		os.RemoveAll(w.Dir)
		return nil, fmt.Errorf("start the watchdog: %w", err)
	}
	return w, nil
}

// Dismiss ends the watchdog of a project that has been removed.
func (w *Watchdog) Dismiss() {
	w.Abandon()
	os.Remove(claimFile(w.project))
}

// Abandon ends the watchdog, and leaves the project as a [Leftover].
func (w *Watchdog) Abandon() {
	w.claim.Close()
	os.RemoveAll(w.Dir)
	_ = w.process.Process.Kill() // It may have ended already.
	_ = w.process.Wait()         // Reports the kill.
}

// Trigger makes the watchdog sweep now, and waits until it has finished. It is
// for a project whose creation was interrupted, and so may still be growing.
func (w *Watchdog) Trigger() error {
	defer w.claim.Close()
	w.lifeline.Close()
	return w.process.Wait()
}
