package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mqchaos/mqchaos/harness/drill"
)

func checkCommand() *cobra.Command {
	var rules ruleFlags
	var write bool
	cmd := &cobra.Command{
		Use:   "check DIR|HISTORY [flags]",
		Short: "Judge a saved run again, or a history that your own program wrote",
		Long: `Judge a saved run again, by the rules that were saved with it. Flags amend those
rules. A history with no saved rules must show every confirmed message arriving
once and in order; docs/history.md gives its format. Docker is not needed.

A history that is cut short or malformed gives status 2, and the line.`,
		Example: `  mqchaos check artifacts/orders-20270102-103000-5f3a1c
  mqchaos check evidence --max-outage 2s
  mqchaos check my-app/history.log --allow duplicate --write`,
		Args: takes(1, "one argument, an evidence folder or a history file"),
		RunE: func(_ *cobra.Command, args []string) error {
			result, err := drill.Check(args[0], rules.parse())
			if err == nil && write {
				err = result.SaveAll()
			}
			if err != nil {
				return err
			}
			fmt.Print(result.Text())
			return verdictError(result.Verdict())
		},
	}
	rules.define(cmd.Flags())
	cmd.Flags().BoolVar(&rules.Control, "control", false, "the run had no faults, and needs none to pass")
	cmd.Flags().BoolVar(&write, "write", false, "write result.json and the reports beside the history, replacing earlier ones")
	return cmd
}

func replayCommand() *cobra.Command {
	var changes drill.Plan
	var options drill.Options
	var texts textFlags
	var times int
	cmd := &cobra.Command{
		Use:   "replay DIR [flags]",
		Short: "Repeat a run's faults, and say how often its failure comes back",
		Long: `Repeat the faults of a saved run, in their order and at their times, with the same
traffic and rules, on a fresh stack each time. Timing inside the stack is not
repeated, so a failure may come back only some of the time.

The Compose files are those of the checkout that you are in, so DIR may come from
CI. Passwords are never saved: set MQCHAOS_PASSWORD or, for one URL,
MQCHAOS_SEND_PASSWORD, MQCHAOS_RECEIVE_PASSWORD or MQCHAOS_DEAD_LETTER_PASSWORD.
If one was in a command, a header or the body, give that flag again.

The exit status is that of the worst replay.`,
		Example: `  mqchaos replay ~/Downloads/evidence
  MQCHAOS_PASSWORD=... mqchaos replay evidence --times 10 -f compose.yaml -f fix.yaml`,
		Args: takes(1, "one argument, an evidence folder"),
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := drill.Load(args[0])
			if err != nil {
				return err
			}
			if err := texts.parse(&plan); err != nil {
				return usageError(cmd, err)
			}
			progress := watch()
			options.Watcher = progress
			replays, err := drill.Replay(cmd.Context(), args[0], withFilesOf(changes, plan), times, options)
			progress.stop()
			for i, result := range replays.Runs {
				fmt.Printf("\nreplay %d, %s", i+1, result.Text())
			}
			if err != nil {
				return err
			}
			fmt.Printf("\n%v\n", replays)
			return verdictError(replays.Verdict())
		},
	}
	cmd.Flags().IntVar(&times, "times", 3, "repeat the run `N` times")
	defineSource(cmd.Flags(), &changes)
	defineTLS(cmd.Flags(), &changes)
	texts.defineReady(cmd.Flags())
	texts.defineService(cmd.Flags())
	defineOutput(cmd.Flags(), &options)
	return cmd
}

// withFilesOf puts the files that flags name in place of the saved ones.
func withFilesOf(changes, plan drill.Plan) drill.Plan {
	if len(changes.Files) > 0 {
		plan.Files = changes.Files
	}
	if len(changes.EnvFiles) > 0 {
		plan.EnvFiles = changes.EnvFiles
	}
	plan.CA, plan.Cert, plan.Key = cmp.Or(changes.CA, plan.CA), cmp.Or(changes.Cert, plan.Cert), cmp.Or(changes.Key, plan.Key)
	return plan
}
