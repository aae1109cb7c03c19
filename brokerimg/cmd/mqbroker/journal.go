package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/salvage"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// errDamaged has an exit status of its own.
var errDamaged = errors.New("the store is damaged")

const damagedStatus = 2

func journalCommand() *cobra.Command {
	var target string
	command := &cobra.Command{
		Use:   "journal DIR",
		Short: "Explain a store, or salvage a damaged one into a new directory",
		Long: `Say what the store in DIR holds, where it is damaged and what may have been lost there. DIR is only read.

With --salvage, copy all that can be read into a new store for a broker to serve. No broker may be running
on DIR. Messages of a damaged batch that can still be read go to the queue mqbroker.salvaged.

The exit status is 0 for a sound store or a finished salvage, 2 for a damaged store, and 1 for any error.`,
		Example: "  mqbroker journal data\n  mqbroker journal data --salvage data-salvaged",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			source := salvage.Store{FS: vfs.ReadOnly{}, Dir: args[0]}
			if command.Flags().Changed("salvage") {
				return pointToStore(salvageStore(command, source, target), source.Dir)
			}
			return pointToStore(explainStore(command, source), source.Dir)
		},
	}
	command.Flags().StringVar(&target, "salvage", "", "a new or empty `directory` to salvage into")
	return command
}

func explainStore(command *cobra.Command, source salvage.Store) error {
	report, err := salvage.Inspect(command.Context(), source)
	if err != nil {
		return err
	}
	if len(report.Damage) == 0 {
		_, err = fmt.Fprintf(command.OutOrStdout(), "%s\nThe store is sound.\n", report.Text())
		return err
	}
	if _, err := fmt.Fprintln(command.OutOrStdout(), report.Text()); err != nil {
		return err
	}
	return fmt.Errorf("%w; add --salvage NEWDIR to keep what is listed as waiting", errDamaged)
}

func salvageStore(command *cobra.Command, source salvage.Store, target string) error {
	if err := checkOutside(target, source.Dir); err != nil {
		return err
	}
	report, err := salvage.Copy(command.Context(), source, salvage.Store{FS: vfs.OS{}, Dir: target})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(command.OutOrStdout(), "%s\nSalvaged into %s. Serve that in place of %s, and never both.\n", report.Text(), target, source.Dir)
	return err
}

func checkOutside(target, source string) error {
	if target == "" {
		return errors.New("--salvage needs a directory")
	}
	store, err := os.Stat(source)
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(target)
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && os.SameFile(info, store) {
			return fmt.Errorf("cannot salvage into %s: nothing is written to %s, so choose a directory outside it", target, source)
		}
	}
	return err
}

// pointToStore helps one who names a data directory, and not the store within it.
func pointToStore(err error, dir string) error {
	if inner := filepath.Join(dir, "kahadb"); errors.Is(err, journal.ErrNoStore) {
		if _, statErr := os.Stat(inner); statErr == nil {
			return fmt.Errorf("%w (did you mean %s?)", err, inner)
		}
	}
	return err
}

// adviseOnDamage adds the way out to an error that stopped a broker.
func adviseOnDamage(err error) error {
	if damage, ok := errors.AsType[*journal.DamageError](err); ok {
		return fmt.Errorf("%w\n`mqbroker journal %s` explains the damage, and can salvage the rest", err, filepath.Dir(damage.File))
	}
	return err
}
