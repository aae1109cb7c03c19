package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mqchaos/mqchaos/harness/drill"
	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/words"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say which faults this Docker engine can make, and why not the others",
		Long: `Try each kind of fault in scratch containers, and say which ones work.
The status is 0 if Docker can be reached, even if some faults cannot be made.`,
		Args: takes(0, "no arguments"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			diagnosis, err := drill.Doctor(cmd.Context())
			if err != nil {
				return err
			}
			fmt.Println(diagnosis.Engine)
			for _, kind := range fault.Kinds() {
				answer := "yes"
				if reason := diagnosis.Faults[kind]; reason != nil {
					answer = "no: " + words.Indent(reason.Error(), len("  power-loss  no: "))
				}
				fmt.Printf("  %-11s %s\n", kind, answer)
			}
			return nil
		},
	}
}

func cleanCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "clean [PROJECT...]",
		Short: "Remove the stacks that ended runs have left",
		Long: `Remove the containers, networks and volumes of runs that have ended, such as those
kept by --keep. A run that is still going is never touched. Another user's, or
one that this machine does not know, is removed only if you name it.
Evidence folders, and everything that mqchaos did not make, stay.`,
		Example: `  mqchaos clean
  mqchaos clean mqchaos-x7k2m4q6ab`,
		RunE: func(cmd *cobra.Command, named []string) error {
			leftovers, err := drill.Leftovers(cmd.Context())
			if err != nil {
				return err
			}
			if leftovers, err = chosen(leftovers, named); err != nil {
				return err
			}
			if len(leftovers) == 0 {
				fmt.Println("nothing is left over")
			}
			for _, l := range leftovers {
				switch {
				case len(named) == 0 && l.State != drill.Ended:
					fmt.Printf("left %s: %s\n", l.Project, l.State)
				case dryRun && l.State != drill.Running:
					fmt.Println("would remove", l.Project)
				default:
					if failure := l.Remove(cmd.Context()); failure != nil {
						err = errors.Join(err, failure)
					} else {
						fmt.Println("removed", l.Project)
					}
				}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be removed")
	return cmd
}

func chosen(all []drill.Leftover, named []string) (some []drill.Leftover, err error) {
	if len(named) == 0 {
		return all, nil
	}
	for _, name := range named {
		i := slices.IndexFunc(all, func(l drill.Leftover) bool { return l.Project == name })
		if i < 0 {
			return nil, fmt.Errorf("no run has left a project called %q", name)
		}
		some = append(some, all[i])
	}
	return some, nil
}
