// Package evidence fills a run's folder, however the run ends.
//
// The run calls [Keeper.Finish]. If its process dies first, by a test timeout or
// a signal, the watchdog calls [Salvage] before it removes the containers. Both
// save the log and the course of every boot, and write the reports. No password
// that the run knows of is written to the folder.
package evidence

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	moby "github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
	"github.com/mqchaos/mqchaos/harness/report"
	"github.com/mqchaos/mqchaos/internal/engine"
)

const (
	willFile = "will.json"
	// flushInterval is how much of the history the death of the process can take.
	flushInterval  = 100 * time.Millisecond
	collectTimeout = time.Minute
)

// Config says where a run's evidence comes from and goes to.
type Config struct {
	// Dir is the evidence folder.
	Dir string
	// PrivateDir outlives the process for as long as the watchdog needs it, and may hold secrets.
	PrivateDir string
	// Containers selects the run's containers.
	Containers moby.Filters
}

// A will is what the watchdog needs to finish the evidence. It exists only
// while that is still to do.
type will struct {
	Config
	Secrets []string
}

// A Keeper follows a live run.
type Keeper struct {
	config   Config
	docker   *moby.Client
	recorder *history.Recorder
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu      sync.Mutex
	secrets *Secrets
}

// Keep begins to follow a run that has no container yet. The caller must call Finish.
func Keep(config Config, recorder *history.Recorder, secrets *Secrets) (*Keeper, error) {
	docker, err := engine.Client()
	if err != nil {
		return nil, err
	}
	k := &Keeper{config: config, docker: docker, recorder: recorder, secrets: secrets}
	if err := errors.Join(k.Hide(), os.MkdirAll(filepath.Join(config.Dir, folder.Logs), 0o777)); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	k.stop = stop
	events := watchBoots(ctx, docker, config.Containers)
	k.running.Go(func() { journalBoots(events, config.PrivateDir) })
	k.running.Go(func() { k.flushUntilDone(ctx) })
	return k, nil
}

func (k *Keeper) flushUntilDone(ctx context.Context) {
	for tick := time.Tick(flushInterval); ; {
		select {
		case <-tick:
			k.recorder.Flush()
		case <-ctx.Done():
			return
		}
	}
}

// Hide keeps more passwords out of the evidence. Call it before they are used.
func (k *Keeper) Hide(passwords ...string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.secrets = k.secrets.With(passwords...)
	k.recorder.Redact(k.secrets.Redact)
	text, err := json.Marshal(will{k.config, k.secrets.values})
	if err != nil {
		return err
	}
	return folder.Replace(filepath.Join(k.config.PrivateDir, willFile), text, 0o600)
}

// Redact returns the run as it may be saved.
func (k *Keeper) Redact(run report.Run) report.Run {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.secrets.RedactRun(run)
}

// Finish ends the history and completes the folder. The containers must still exist.
func (k *Keeper) Finish(run report.Run) error {
	k.stop()
	k.running.Wait()
	k.mu.Lock()
	defer k.mu.Unlock()
	historyErr := k.recorder.Close()
	if historyErr != nil && run.Error == "" {
		run.Error = historyErr.Error()
	}
	return errors.Join(historyErr, complete(k.docker, k.config, k.secrets, run), os.Remove(filepath.Join(k.config.PrivateDir, willFile)))
}

// Salvage completes the folder of a run whose process has died, and returns it.
// It returns "" if the run had finished its evidence, or never began it.
func Salvage(privateDir string) (dir string, err error) {
	text, err := os.ReadFile(filepath.Join(privateDir, willFile))
	if errors.Is(err, os.ErrNotExist) {
		return "", nil
	}
	var w will
	if err := errors.Join(err, json.Unmarshal(text, &w)); err != nil {
		return "", err
	}
	run, err := report.Load(w.Dir)
	if err != nil {
		return w.Dir, err
	}
	docker, err := engine.Client()
	if err != nil {
		return w.Dir, err
	}
	run.Error, run.TestPassed = "the process died before the run ended, of a timeout, a signal or a panic", false
	return w.Dir, complete(docker, w.Config, new(Secrets).With(w.Secrets...), run)
}

func complete(docker *moby.Client, config Config, secrets *Secrets, run report.Run) error {
	ctx, cancel := context.WithTimeout(context.Background(), collectTimeout)
	defer cancel()
	var err error
	if run.Nodes, err = collect(ctx, docker, config, secrets); err != nil {
		err = fmt.Errorf("collect the evidence: %w", err)
	}
	return errors.Join(err, Publish(secrets.RedactRun(run)))
}

// Publish writes the reports of a run that has just ended.
func Publish(run report.Run) error {
	run.Duration = time.Since(run.Began)
	if err := os.MkdirAll(run.Dir, 0o777); err != nil {
		return fmt.Errorf("create the evidence folder: %w", err)
	}
	return errors.Join(run.SaveAll(), run.AppendStepSummary())
}
