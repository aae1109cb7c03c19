package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/chaos"
	"github.com/mqchaos/mqchaos/harness/internal/run"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
	"github.com/mqchaos/mqchaos/harness/internal/traffic"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
	"github.com/mqchaos/mqchaos/harness/report"
)

const progressInterval = 100 * time.Millisecond

// Options are the choices about a run that are not saved with its [Plan]. They
// default to MQCHAOS_SEED, MQCHAOS_OUT and MQCHAOS_KEEP.
type Options struct {
	Seed *uint64
	// Dir is the evidence folder. An earlier run's evidence in it is replaced.
	Dir string
	// Keep leaves the stack up unless the run passes.
	Keep bool
	// Watcher may be nil.
	Watcher Watcher
}

// A Watcher follows a run. Its methods may be called from several goroutines.
type Watcher interface {
	// Planned gets the plan as text, before anything starts.
	Planned(plan string)
	// Happened gets each step of the run.
	Happened(event string)
	// Progressed gets the totals, several times a second while there is traffic.
	Progressed(Progress)
}

// A TimedWatcher gets each event of a run that has begun through HappenedAt, in place of Happened.
type TimedWatcher interface {
	Watcher
	// HappenedAt gets the event's time in the history, which is the one that the reports give.
	HappenedAt(at time.Duration, event string)
}

// Progress holds running totals. Verdicts never rest on them.
type Progress struct{ Confirmed, Received int }

type nobody struct{}

func (nobody) Planned(string)      {}
func (nobody) Happened(string)     {}
func (nobody) Progressed(Progress) {}

func (o Options) settings(name string) (run.Settings, error) {
	settings, err := run.SettingsFromEnv(name)
	if o.Seed != nil {
		settings.Seed = *o.Seed
	}
	if settings.Dir = nearby(settings.Dir); o.Dir != "" {
		settings.Dir = o.Dir
	}
	settings.Keep = settings.Keep || o.Keep
	return settings, err
}

// Run starts the stack, makes faults under traffic, judges what happened, saves
// the evidence and removes the stack. If ctx ends, the run is inconclusive.
//
// A URL with a user, and no password or ***, takes it from MQCHAOS_SEND_PASSWORD,
// MQCHAOS_RECEIVE_PASSWORD or MQCHAOS_DEAD_LETTER_PASSWORD, or else MQCHAOS_PASSWORD.
func Run(ctx context.Context, plan Plan, options Options) (report.Run, error) {
	d, err := prepare(ctx, plan, options)
	if err != nil {
		return report.Run{}, err
	}
	return d.perform(ctx, options.Watcher)
}

// A performance is a drill under way.
type performance struct {
	*drill
	Watcher
	run      *run.Run
	stream   *traffic.Traffic
	suitable chaos.Suitability
	promises []check.Promise
}

func (d *drill) perform(ctx context.Context, watcher Watcher) (report.Run, error) {
	if watcher == nil {
		watcher = nobody{}
	}
	err := d.fetchPasswords()
	if err == nil {
		watcher.Planned(d.describe())
		err = d.cleanOutputDirectory()
	}
	if err != nil {
		return report.Run{}, err
	}
	d.settings.Command = []string{"mqchaos", "replay", d.settings.Dir}
	p := performance{drill: d, Watcher: watcher}
	if p.run, err = run.New(ctx, d.settings, d.stack); err != nil {
		return report.Run{}, err
	}
	if err := p.setUp(ctx); err != nil && ctx.Err() == nil {
		return report.Run{}, d.redact(errors.Join(err, p.end(err)))
	}
	problem := context.Cause(ctx)
	if problem == nil {
		problem = p.playAndJudge(ctx)
	}
	if err := p.end(problem); err != nil {
		p.Happened(fmt.Sprintf("while ending the run: %v", err))
	}
	return report.Load(d.settings.Dir)
}

// setUp ends when a message has come all the way, so that a mistake in the plan
// shows as such, and not as a verdict.
func (p *performance) setUp(ctx context.Context) error {
	if err := p.public().save(p.settings.Dir); err != nil {
		return err
	}
	p.Happened("starting the stack as " + p.run.Project)
	if err := p.run.Up(ctx); err != nil {
		return err
	}
	p.Happened("the stack is ready")
	config, err := p.traffic(p.run.Stack)
	if err != nil {
		return err
	}
	config.Notify = p.Happened
	if p.stream, err = p.run.StartTraffic(ctx, config); err != nil {
		return err
	}
	if err := p.stream.AwaitFlowing(ctx); err != nil {
		return err
	}
	for _, what := range p.stream.Declared() {
		p.Happened("declared " + what)
	}
	p.Happened("messages are flowing")
	p.promises = p.rules().promises()
	if !p.stream.ConfirmsAcks() && !p.allows(Duplicate) {
		p.promises = narrowDuplicates(p.promises)
		p.Happened(fmt.Sprintf("acknowledgements get no reply here, so the promise is %v", p.promises))
	}
	if p.Control {
		return nil
	}
	if p.suitable, err = p.player().Check(ctx, p.schedule); err != nil {
		return err
	}
	for _, exclusion := range p.suitable.Exclusions {
		p.Happened(exclusion)
	}
	return nil
}

// playAndJudge judges even after trouble, since what was lost by then still is.
func (p *performance) playAndJudge(ctx context.Context) (problem error) {
	defer p.reportProgress(ctx)()
	began, confirmedBefore := time.Now(), p.stream.Counts().Confirmed
	if !p.Control {
		_, problem = p.run.PlayFaults(ctx, p.player(), p.schedule, p.suitable)
	}
	if problem == nil {
		problem = wait.Sleep(ctx, time.Until(began.Add(p.Duration)))
		p.noteLowRate(p.stream.Counts().Confirmed-confirmedBefore, time.Since(began))
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if problem != nil {
		firstLine, _, _ := strings.Cut(p.redact(problem).Error(), "\n") // The verdict shows the rest.
		p.Happened("the faults ended early: " + firstLine)
	}
	if chaos.IsViolation(problem) {
		problem = nil
	}
	p.Happened("draining")
	result, err := p.run.Judge(ctx, p.stream, p.promises...)
	p.reportExits(ctx, problem)
	return cmp.Or(errors.Join(problem, err), p.run.CheckVerdict(result))
}

// noteLowRate says so if the stack was tested under less than half of the load that was asked for.
func (p *performance) noteLowRate(confirmedCount int, elapsed time.Duration) {
	if achieved := float64(confirmedCount+1) / elapsed.Seconds(); achieved < float64(p.Rate)/2 {
		p.run.Note(fmt.Sprintf("the achieved rate was %.0f messages a second, outages included, which is far below the --rate of %d", achieved, p.Rate))
	}
}

// reportExits shows the log of each node that has exited, unless the run's problem quotes it.
func (p *performance) reportExits(ctx context.Context, problem error) {
	quoted, _ := errors.AsType[*stack.ExitError](problem)
	exits, _ := p.run.ListExits(ctx) // The verdict does not rest on it.
	for _, exit := range exits {
		if quoted == nil || quoted.Node != exit.Node {
			p.Happened(p.redact(exit).Error())
		}
		p.run.Note("with no fault holding it down, " + exit.Summary)
	}
}

// Happened reports an event at the present time of the history.
func (p *performance) Happened(event string) { p.reportEvent(p.run.Recorder.Elapsed(), event) }

func (p *performance) reportEvent(at time.Duration, event string) {
	if timed, isTimed := p.Watcher.(TimedWatcher); isTimed {
		timed.HappenedAt(at, event)
	} else {
		p.Watcher.Happened(event)
	}
}

func (p *performance) player() chaos.Player {
	return chaos.Player{
		Stack:   p.run.Stack,
		Streams: []*traffic.Traffic{p.stream},
		Began: func(step chaos.Step) {
			event := fmt.Sprintf("%v, for %v", step.Struck, step.For)
			if step.Detail != "" {
				event += ": " + step.Detail
			}
			p.reportEvent(step.RecordedAt, event)
		},
		Healed: func(step chaos.Step) { p.Happened(fmt.Sprintf("healed the %v", step.Struck)) },
	}
}

func (p *performance) reportProgress(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for wait.Sleep(ctx, progressInterval) == nil {
			counts := p.stream.Counts()
			p.Progressed(Progress{counts.Confirmed, counts.Acknowledged})
		}
	})
	return func() { cancel(); reporting.Wait() }
}

func (p *performance) end(problem error) error {
	if _, judged := errors.AsType[run.VerdictError](problem); !judged {
		problem = p.redact(problem)
	}
	p.Happened("saving the evidence")
	kept, err := p.run.End(problem)
	if kept {
		p.Happened("the stack is still up; remove it with: mqchaos clean " + p.run.Project)
	}
	return err
}
