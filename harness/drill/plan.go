package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/chaos"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
	"github.com/mqchaos/mqchaos/harness/internal/traffic"
)

// The defaults of a [Plan].
const (
	DefaultDuration      = 30 * time.Second
	DefaultFaultInterval = chaos.DefaultInterval
	DefaultPatience      = stack.DefaultPatience
	DefaultRate          = 200
)

const (
	maxDuration = 24 * time.Hour
	maxRate     = 10_000
)

// A Plan describes a run. Only Files and Send are required.
type Plan struct {
	// Files are Compose files, merged in order.
	Files    []string `json:"files"`
	EnvFiles []string `json:"env_files,omitempty"`
	Profiles []string `json:"profiles,omitempty"`
	// Services, if any, are the only ones to start, with what they depend on.
	Services []string `json:"services,omitempty"`
	// Env holds NAME=value pairs for interpolation. It is not saved.
	Env []string `json:"-"`
	// Ready must succeed before traffic starts, and after each heal.
	Ready []Command `json:"ready,omitempty"`

	Send URL `json:"send"`
	// Receive defaults to Send.
	Receive URL `json:"receive,omitzero"`
	// DeadLetter is a queue to watch for the run's messages.
	DeadLetter URL `json:"dead_letter,omitzero"`
	// CA, Cert and Key are PEM files for the URLs that use TLS. The system's roots are the default CA.
	CA   string `json:"ca,omitempty"`
	Cert string `json:"cert,omitempty"`
	Key  string `json:"key,omitempty"`
	// Rate is in messages a second.
	Rate int `json:"rate"`

	// Body and the Headers' values are text in which {{id}} stands for the
	// message's id, and {{uuid}} for a UUID that ends in it.
	Body    string            `json:"body,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// IDFrom finds the id in what is received: "header:NAME" or "json:PATH".
	IDFrom string `json:"id_from,omitempty"`
	// ReceiveExec prints the ids that are stored, one a line, in place of Receive.
	ReceiveExec Command `json:"receive_exec,omitzero"`
	// ReceiveFunc returns them instead. It cannot be saved, so set it again before a [Replay].
	ReceiveFunc func(context.Context) ([]string, error) `json:"-"`

	// Faults defaults to kill, unless the run is a control.
	Faults []fault.Kind `json:"faults,omitempty"`
	// Targets defaults to the hosts of Send and Receive.
	Targets       []string      `json:"targets,omitempty"`
	Duration      time.Duration `json:"duration_ns"`
	FaultInterval time.Duration `json:"fault_interval_ns"`
	// FaultDuration is how long each fault lasts. The default is about half of
	// FaultInterval, except that some partitions and pauses last 35 to 80 s.
	FaultDuration fault.DurationRange `json:"fault_duration,omitzero"`
	// MaxDown is how many nodes may be down at once. Unless it is set, that is 1,
	// except that a disk fault takes down all that share the disk.
	MaxDown int `json:"max_down,omitempty"`

	Rules
	// Exclusive are services of which only one may be active at a time.
	Exclusive []string `json:"exclusive,omitempty"`
	// Quiet is how long nothing must arrive for the drain to be complete.
	Quiet time.Duration `json:"quiet_ns,omitempty"`
	// LossTimeout takes the place of Quiet while a confirmed message is missing.
	// The default is Patience or 12 times Quiet, whichever is longer.
	LossTimeout time.Duration `json:"loss_timeout_ns,omitempty"`
	// Patience is how long any wait may go without progress.
	Patience time.Duration `json:"patience_ns"`
}

func (p Plan) withDefaults() Plan {
	p.Rate, p.Patience = cmp.Or(p.Rate, DefaultRate), cmp.Or(p.Patience, DefaultPatience)
	p.Duration, p.FaultInterval = cmp.Or(p.Duration, DefaultDuration), cmp.Or(p.FaultInterval, DefaultFaultInterval)
	p.Quiet = cmp.Or(p.Quiet, traffic.DefaultQuiet(p.throughService()))
	if len(p.Faults) == 0 && !p.Control {
		p.Faults = []fault.Kind{fault.KindKill}
	}
	if len(p.Targets) == 0 {
		p.Targets = union(p.Send.services(), p.Receive.services())
	}
	return p
}

func (p Plan) lists() bool          { return p.ReceiveExec.Service != "" || p.ReceiveFunc != nil }
func (p Plan) throughService() bool { return p.lists() || p.IDFrom != "" }

func (p Plan) payload() traffic.Payload {
	return traffic.Payload{Body: p.Body, Headers: p.Headers, IDFrom: p.IDFrom}
}

// rules leaves order unjudged for a listing, which has none.
func (p Plan) rules() Rules {
	rules := p.Rules
	if p.lists() && !rules.allows(Reordered) {
		rules.Allow = append(slices.Clone(rules.Allow), Reordered)
	}
	return rules
}

// An end is one of a plan's URLs.
type end struct {
	*URL
	role, passwordVariable string
}

func (p *Plan) ends() []end {
	return slices.DeleteFunc([]end{
		{&p.Send, "send", "MQCHAOS_SEND_PASSWORD"},
		{&p.Receive, "receive", "MQCHAOS_RECEIVE_PASSWORD"},
		{&p.DeadLetter, "dead-letter", "MQCHAOS_DEAD_LETTER_PASSWORD"},
	}, end.IsZero)
}

// validate finds what is wrong whatever the Compose files say.
func (p Plan) validate() error {
	problems := []error{p.Rules.validate(), p.payload().ValidatePayload()}
	require := func(holds bool, format string, args ...any) {
		if !holds {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	for _, kind := range p.Faults {
		if kind.Validate() != nil {
			problems = append(problems, unknown("fault", kind, fault.Kinds()))
		}
	}
	require(!p.Send.IsZero(), "there is no URL to send to")
	require(!p.Control || len(p.Faults) == 0, "a control run has no faults, but %s was asked for", list(p.Faults))
	require(p.Duration > 0 && p.Duration <= maxDuration, "the duration must be above 0 and at most %v", maxDuration)
	require(p.Rate > 0 && p.Rate <= maxRate, "the rate must be from 1 to %d messages a second", maxRate)
	require(p.Quiet > 0 && p.Patience > 0, "the quiet period and the patience must be above 0")
	require(p.LossTimeout >= 0, "the loss timeout is %v, but must not be negative", p.LossTimeout)
	require(p.MaxOutage == 0 || p.MaxOutage > time.Second/time.Duration(max(1, p.Rate)),
		"at %d messages a second, every pause between two is longer than the outage allowed, %v", p.Rate, p.MaxOutage)
	require((p.Cert == "") == (p.Key == ""), "a client certificate and its key must be given together")
	require(p.CA == "" && p.Cert == "" || slices.ContainsFunc(p.ends(), func(e end) bool { return e.secure }),
		"certificates were given, but no URL uses TLS; add %s to its scheme", tlsSuffix)

	require(!p.lists() || p.Receive.IsZero() && p.IDFrom == "" && (p.ReceiveFunc == nil || p.ReceiveExec.Service == ""),
		"ids come either from received messages or from one listing, not from both")
	templates := p.Body + strings.Join(slices.Collect(maps.Values(p.Headers)), "")
	require(!p.throughService() || templates == "" || strings.Contains(templates, "id}}") || p.IDFrom == "header:mqchaosId",
		"neither the body nor a header has {{id}} or {{uuid}}, so the service could not pass the id on")

	require(!p.allows(DeadLettered) || !p.DeadLetter.IsZero(), "dead letters are allowed, but no dead-letter URL says where to see them")
	require(p.DeadLetter.IsZero() || p.DeadLetter.destination.Kind == client.Queue, "the dead-letter URL must name a queue")
	require(len(p.Exclusive) == 0 || p.Send.options.Get("exchange") == "", "exclusive nodes cannot be probed through an exchange")
	return errors.Join(problems...)
}
