package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mqchaos/mqchaos/harness/drill"
	"github.com/mqchaos/mqchaos/harness/fault"
)

// runFlags keeps URLs as text until parse, since pflag quotes a value that it cannot set.
type runFlags struct {
	plan                      drill.Plan
	options                   drill.Options
	rules                     ruleFlags
	send, receive, deadLetter string
	texts                     textFlags
	faults                    []string
	faultDuration             string
	seed                      uint64
	dryRun                    bool
}

func (f *runFlags) define(cmd *cobra.Command) {
	p := &f.plan
	var help strings.Builder
	group := func(title string, define func(*pflag.FlagSet)) {
		set := pflag.NewFlagSet(title, pflag.ContinueOnError)
		set.SortFlags = false
		define(set)
		cmd.Flags().AddFlagSet(set)
		fmt.Fprintf(&help, "\n%s:\n%s", title, set.FlagUsagesWrapped(100))
	}
	group("Your stack", func(s *pflag.FlagSet) {
		defineSource(s, p)
		s.StringSliceVar(&p.Profiles, "profile", nil, "enable a Compose profile by its `NAME`")
		s.StringSliceVar(&p.Services, "services", nil, "start only these `SERVICES`, and what they depend on")
		f.texts.defineReady(s)
		s.DurationVar(&p.Patience, "patience", drill.DefaultPatience, "how long any wait may go without progress")
	})
	group("Your destinations", func(s *pflag.FlagSet) {
		s.StringVar(&f.send, "send", "", "the `URL` to send to")
		s.StringVar(&f.receive, "receive", "", "the `URL` to receive from, if it is another")
		s.IntVar(&p.Rate, "rate", drill.DefaultRate, "send `N` messages a second")
		defineTLS(s, p)
	})
	group("Your services", func(s *pflag.FlagSet) {
		f.texts.defineService(s)
		s.StringVar(&p.IDFrom, "id-from", "", "`WHERE` the id is in what your service sends on: header:NAME or json:PATH")
	})
	group("Faults", func(s *pflag.FlagSet) {
		s.StringSliceVar(&f.faults, "faults", []string{string(fault.KindKill)}, "`KINDS` to mix, of "+joinNames(fault.Kinds())+"; or none, for a control run")
		s.StringSliceVar(&p.Targets, "targets", nil, "the `SERVICES` to strike (default: the URLs' hosts)")
		s.DurationVar(&p.Duration, "duration", drill.DefaultDuration, "how long to send and make faults")
		s.DurationVar(&p.FaultInterval, "fault-interval", drill.DefaultFaultInterval, "the mean time from one fault to the next")
		s.StringVar(&f.faultDuration, "fault-duration", "", "how long each fault lasts, as a `RANGE` such as 1s-45s, or one duration (default: about half the interval, and 35s to 80s for some partitions and pauses)")
		s.IntVar(&p.MaxDown, "max-down", 0, "take at most `N` nodes down at once (default 1)")
		s.Uint64Var(&f.seed, "seed", 0, "fix the random choices by the number `N`")
	})
	group("Your promise", func(s *pflag.FlagSet) {
		f.rules.define(s)
		s.StringVar(&f.deadLetter, "dead-letter", "", "the `URL` of the dead letter queue")
		s.StringSliceVar(&p.Exclusive, "exclusive", nil, "fail if two of these `SERVICES` are active at once")
		s.DurationVar(&p.Quiet, "settle", 0, "the silence that ends the drain (default 250ms, or 1s through a service)")
		s.DurationVar(&p.LossTimeout, "loss-timeout", 0, "the silence after which a missing message is lost (default: --patience, or 12 times --settle if that is longer)")
	})
	group("Output", func(s *pflag.FlagSet) {
		defineOutput(s, &f.options)
		s.BoolVar(&f.dryRun, "dry-run", false, "show the plan, the faults and each rewrite of the Compose files; start nothing")
	})
	cmd.SetUsageFunc(func(cmd *cobra.Command) error {
		_, err := fmt.Fprintf(cmd.OutOrStderr(), "Usage:\n  %s\n\nExamples:\n%s\n%s", cmd.UseLine(), cmd.Example, help.String())
		return err
	})
}

func defineSource(s *pflag.FlagSet, p *drill.Plan) {
	s.StringArrayVarP(&p.Files, "file", "f", nil, "a Compose `FILE`; repeat it to merge several")
	s.StringArrayVar(&p.EnvFiles, "env-file", nil, "read variables from a `FILE`, in place of .env")
}

func defineTLS(s *pflag.FlagSet, p *drill.Plan) {
	s.StringVar(&p.CA, "ca", "", "trust the certificates in a PEM `FILE`, in place of the system's")
	s.StringVar(&p.Cert, "cert", "", "show the client certificate in a PEM `FILE`")
	s.StringVar(&p.Key, "key", "", "the PEM `FILE` with its private key")
}

func defineOutput(s *pflag.FlagSet, o *drill.Options) {
	s.StringVar(&o.Dir, "out", "", "the `DIR` for the evidence (default: a new one in artifacts/)")
	s.BoolVar(&o.Keep, "keep", false, "leave the stack up unless the run passes")
}

// parse reports every mistake at once, each with its flag.
func (f *runFlags) parse(set *pflag.FlagSet) (drill.Plan, drill.Options, error) {
	p := &f.plan
	var problems []error
	note := func(flag string, err error) { problems = append(problems, inFlag(flag, err)) }
	if len(p.Files) == 0 {
		problems = append(problems, errors.New("-f is required: the Compose file of your stack"))
	}
	if !set.Changed("send") {
		problems = append(problems, errors.New("--send is required, as in --send stomp://broker:61613/queue/orders"))
	}
	// An empty or zero value, as from an unset variable, must not pass for the default.
	set.Visit(func(flag *pflag.Flag) {
		if value := flag.Value.String(); flag.Name != "seed" && (value == "" || value == "[]") {
			note(flag.Name, errors.New("the value is empty"))
		} else if kind := flag.Value.Type(); (kind == "int" || kind == "duration") && notPositive.MatchString(value) {
			note(flag.Name, errors.New("the value must be above 0"))
		}
	})
	note("send", parseIfGiven(f.send, drill.ParseURL, &p.Send))
	note("receive", parseIfGiven(f.receive, drill.ParseURL, &p.Receive))
	note("dead-letter", parseIfGiven(f.deadLetter, drill.ParseURL, &p.DeadLetter))
	note("fault-duration", parseIfGiven(f.faultDuration, fault.ParseDurationRange, &p.FaultDuration))
	problems = append(problems, f.texts.parse(p))
	p.Rules = f.rules.parse()
	p.Control = slices.Contains(f.faults, "none")
	p.Faults = slices.DeleteFunc(asNames[fault.Kind](f.faults), func(kind fault.Kind) bool { return kind == "none" })
	if set.Changed("seed") {
		f.options.Seed = &f.seed
	}
	return *p, f.options, errors.Join(problems...)
}

var notPositive = regexp.MustCompile(`^(-|0s?$)`)

func parseIfGiven[Value any](text string, parse func(string) (Value, error), into *Value) (err error) {
	if text != "" {
		*into, err = parse(text)
	}
	return err
}

func inFlag(flag string, err error) error {
	if err != nil {
		return fmt.Errorf("--%s: %w", flag, err)
	}
	return nil
}

type ruleFlags struct {
	drill.Rules
	allow []string
}

func (f *ruleFlags) define(s *pflag.FlagSet) {
	s.StringSliceVar(&f.allow, "allow", nil, "count but do not fail these `CLASSES`: "+joinNames(drill.Allowances()))
	s.DurationVar(&f.MaxOutage, "max-outage", 0, "fail if confirms or deliveries pause for longer")
}

func (f *ruleFlags) parse() drill.Rules {
	f.Allow = asNames[drill.Allowance](f.allow)
	return f.Rules
}

func asNames[Name ~string](texts []string) (names []Name) {
	for _, text := range texts {
		names = append(names, Name(strings.TrimSpace(text)))
	}
	return names
}

func joinNames[Name ~string](names []Name) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(names), "[]"), " ", ", ")
}
