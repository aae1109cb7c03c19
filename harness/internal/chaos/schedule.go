package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
)

// version is that of faults.json.
const version = 1

// A Schedule is a list of faults to make.
type Schedule struct {
	Version int `json:"version"`
	// Targets are the nodes among which the active one is sought.
	Targets []string `json:"targets"`
	// TargetOrder lists the targets and companions in the order that settles ties for [Next].
	TargetOrder []string `json:"targetOrder,omitempty"`
	// MaxDown is as in [Plan].
	MaxDown int `json:"maxDown,omitempty"`
	// Duration, if set, is when to begin no more steps, however late they run.
	Duration time.Duration `json:"durationNs,omitempty"`
	Steps    []Step        `json:"steps"`
}

// A Step is one fault of a schedule.
type Step struct {
	// At is the earliest that it begins, from the start of the schedule.
	At time.Duration `json:"atNs"`
	// For is how long it lasts once it has taken effect.
	For   time.Duration `json:"forNs"`
	Fault fault.Fault   `json:"fault"`
	// Long means that it is to outlast failure detectors, and Required that it begins even after the schedule's Duration.
	Long     bool `json:"long,omitempty"`
	Required bool `json:"required,omitempty"`
	// RecordedAt is set in a played step: its time in the history and the reports.
	RecordedAt time.Duration `json:"recordedAtNs,omitempty"`
	// Struck is set in a played step: the fault as it was made, with [Active] and
	// [Others] replaced by names. Playing the step again ignores it.
	Struck *fault.Fault `json:"struck,omitempty"`
	Detail string       `json:"detail,omitempty"`
}

func (s Step) String() string {
	f := s.Fault
	if s.Struck != nil {
		f = *s.Struck
	}
	text := fmt.Sprintf("%v: %v, for %v", cmp.Or(s.RecordedAt, s.At).Round(time.Millisecond), f, s.For)
	if s.Detail != "" {
		text += " (" + s.Detail + ")"
	}
	return text
}

// String lists the steps, one a line.
func (s Schedule) String() string {
	var text strings.Builder
	for _, step := range s.Steps {
		fmt.Fprintln(&text, step)
	}
	return text.String()
}

// Kinds returns the kinds that the schedule uses, to be declared to its stack.
func (s Schedule) Kinds() []fault.Kind {
	return slices.DeleteFunc(fault.Kinds(), func(kind fault.Kind) bool {
		return !slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Fault.Kind == kind })
	})
}

// Save writes the schedule into a folder, replacing any other at one stroke.
func (s Schedule) Save(dir string) error {
	return folder.SaveJSON(filepath.Join(dir, folder.Faults), s)
}

// Load reads the schedule that was played in the run whose evidence is in dir.
func Load(dir string) (Schedule, error) {
	file := filepath.Join(dir, folder.Faults)
	s, err := folder.LoadJSON[Schedule](file, version)
	if err != nil {
		return Schedule{}, fmt.Errorf("read the faults: %w", err)
	}
	if err := s.validate(); err != nil {
		return Schedule{}, fmt.Errorf("read %s: %w", file, err)
	}
	return s, nil
}

func (s Schedule) validate() error {
	if len(s.Steps) > MaxSteps {
		return fmt.Errorf("it has more than %d faults", MaxSteps)
	}
	for i, step := range s.Steps {
		if err := step.Fault.Validate(); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	if len(s.Targets) == 0 {
		return errors.New("it has no targets")
	}
	return nil
}
