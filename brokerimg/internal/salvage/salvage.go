// Package salvage explains a store, sound or damaged, and copies what can be read of it into a new one.
// It never writes to the store that it reads.
//
// Package journal finds what can be read, and package broker says what that means for messages.
package salvage

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/standby"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// Store is a store directory.
type Store struct {
	FS  vfs.FS
	Dir string
}

// Report describes a store. If that is damaged, Inventory is what a salvage would hold.
type Report struct {
	*journal.Survey
	broker.Inventory
	Dir string
	// Claim says whether a broker is running on the store.
	Claim standby.Claim

	recovered *broker.Recovery
	repair    broker.Repair
}

// Inspect reads a store, on which a broker may be running.
func Inspect(ctx context.Context, store Store) (*Report, error) {
	claim, err := standby.HighestClaim(store.FS, store.Dir)
	if err != nil {
		return nil, err
	}
	r := &Report{Dir: store.Dir, Claim: claim, recovered: broker.NewRecovery()}
	options := journal.Options{FS: store.FS, Dir: store.Dir, Log: slog.New(slog.DiscardHandler)}
	if r.Survey, err = journal.NewSurvey(ctx, options, r.recovered); err != nil {
		return nil, err
	}
	defer r.Close()
	if r.repair, err = r.recovered.Repair(r.Survey); err != nil {
		return nil, err
	}
	r.Inventory = r.recovered.Inventory()
	return r, nil
}

// Copy salvages a store on which no broker is running into a directory that is new or empty.
func Copy(ctx context.Context, from, to Store) (*Report, error) {
	claim, err := standby.HighestClaim(from.FS, from.Dir)
	if err != nil {
		return nil, err
	}
	if claim.Held {
		return nil, fmt.Errorf("a broker is running on %s; stop it and its standbys first", from.Dir)
	}
	r, err := Inspect(ctx, from)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r, r.Write(ctx, journal.Salvage{
		FS: to.FS, Dir: to.Dir,
		Epoch: max(r.Epoch, claim.Epoch), LastID: r.repair.LastID, Repairs: r.repair.Ops,
		Check: func() error {
			now, err := standby.HighestClaim(from.FS, from.Dir)
			if err == nil && now != claim {
				return fmt.Errorf("a broker started on %s during the salvage; stop it, empty %s and salvage again", from.Dir, to.Dir)
			}
			return err
		},
	})
}
