// Package run ties a stack, its traffic, the verdict and the evidence together.
// It is the one runner under every front end, and knows nothing of package testing.
//
// From its first moment a run has a result.json. That says "pass" only once the
// run has ended well and every stream was judged a pass. The other reports
// are written when it ends, or fails to start.
package run

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/evidence"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
	"github.com/mqchaos/mqchaos/harness/internal/traffic"
	"github.com/mqchaos/mqchaos/harness/report"
)

var errUnfinished = errors.New("the run did not finish")

// A Run is one stack from start to removal.
type Run struct {
	*stack.Stack
	Settings
	Rand *rand.Rand

	began  time.Time
	keeper *evidence.Keeper

	mu      sync.Mutex
	streams []*traffic.Traffic
	results []check.Result
	notes   []string
	targets []report.Target
}

// New prepares a run. Unless it fails, the caller must call End, even if Up fails.
func New(ctx context.Context, settings Settings, config stack.Config) (*Run, error) {
	config.EvidenceDir = settings.Dir
	r := &Run{Settings: settings, Rand: rand.New(rand.NewPCG(settings.Seed, 0)), began: time.Now()}
	secrets := new(evidence.Secrets).With(slices.Concat(
		evidence.PasswordsInEnv(slices.Concat(os.Environ(), config.Source.Env)), evidence.PasswordsInCommand(settings.Command))...)
	if err := r.begin(ctx, config, secrets); err != nil {
		return nil, errors.Join(err, evidence.Publish(secrets.RedactRun(r.whole(err))))
	}
	if err := r.keeper.Redact(r.whole(errUnfinished)).SaveAll(); err != nil {
		_, endErr := r.End(err)
		return nil, errors.Join(err, endErr)
	}
	return r, nil
}

func (r *Run) begin(ctx context.Context, config stack.Config, secrets *evidence.Secrets) (err error) {
	if r.Stack, err = stack.New(ctx, config); err != nil {
		return err
	}
	if r.keeper, err = evidence.Keep(r.Evidence(), r.Recorder, secrets.With(r.Passwords()...)); err != nil {
		return errors.Join(err, r.Close())
	}
	return nil
}

// StartTraffic begins a stream, which lasts until it is judged or the run ends.
func (r *Run) StartTraffic(ctx context.Context, config traffic.Config) (*traffic.Traffic, error) {
	if err := r.keeper.Hide(config.Send.Password, config.Receive.Password, config.DeadLettersVia.Password); err != nil {
		return nil, err
	}
	if err := r.MarkTrafficStart(ctx); err != nil {
		return nil, err
	}
	t, err := traffic.Start(ctx, r.Stack, config)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.streams = append(r.streams, t)
	return t, nil
}

// Judge drains a stream, unless that is done, and judges it by the promises.
func (r *Run) Judge(ctx context.Context, t *traffic.Traffic, promises ...check.Promise) (check.Result, error) {
	t.Drain(ctx)
	events, err := r.Recorder.Snapshot()
	if err != nil {
		return check.Result{}, err
	}
	result, err := check.Judge(events, t.Stream, promises...)
	if err != nil {
		return check.Result{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.results = append(slices.DeleteFunc(r.results, about(t)), result)
	return result, r.keeper.Redact(r.whole(errUnfinished)).Save()
}

func about(t *traffic.Traffic) func(check.Result) bool {
	return func(result check.Result) bool { return result.Stream == t.Stream }
}

// Note adds a remark to the reports.
func (r *Run) Note(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes = append(r.notes, text)
}

// A VerdictError is a failure that only repeats a stream's verdict, and so adds nothing to the reports.
type VerdictError struct{ text string }

func (e VerdictError) Error() string { return e.text }

// CheckVerdict returns a [VerdictError] unless the result is a pass.
func (r *Run) CheckVerdict(result check.Result) error {
	if result.Verdict == check.Pass {
		return nil
	}
	return VerdictError{r.Report(result).Failure()}
}

// Report presents results of this run.
func (r *Run) Report(results ...check.Result) report.Run {
	return report.Run{Seed: r.Seed, Dir: r.Dir, Streams: results}
}

func (r *Run) whole(problem error) report.Run {
	whole := r.Report(r.results...)
	whole.Name, whole.Command, whole.Began = r.Name, r.Command, r.began
	whole.Notes, whole.Targets = slices.Clone(r.notes), slices.Clone(r.targets)
	for _, t := range r.streams {
		for _, what := range t.Declared() {
			whole.Notes = append(whole.Notes, "declared "+what)
		}
	}
	if problem != nil {
		whole.Error = problem.Error()
	}
	return whole
}

// End stops all traffic, saves the evidence and removes the stack. failure says
// what went wrong, if anything did, and then the settings may keep the stack up.
func (r *Run) End(failure error) (kept bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	problem := failure
	if _, judged := errors.AsType[VerdictError](failure); judged {
		problem = nil
	}
	for _, t := range r.streams {
		t.Stop()
		if !slices.ContainsFunc(r.results, about(t)) {
			problem = errors.Join(problem, fmt.Errorf("%s was never judged", t.Stream))
		}
	}
	whole := r.whole(problem)
	whole.TestPassed = r.InTest && failure == nil
	err = r.keeper.Finish(whole)
	if failure != nil && r.Keep {
		return true, errors.Join(err, r.Leave())
	}
	return false, errors.Join(err, r.Close())
}
