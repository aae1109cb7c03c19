package fault

import (
	"fmt"
	"slices"
)

// A Kind is a sort of fault, by the name that histories and the command line use.
type Kind string

// The kinds. Each has a function of the same name that describes it.
const (
	KindKill      Kind = "kill"
	KindStop      Kind = "stop"
	KindPause     Kind = "pause"
	KindPartition Kind = "partition"
	KindLatency   Kind = "latency"
	KindLoss      Kind = "loss"
	KindPowerLoss Kind = "power-loss"
	KindDiskFull  Kind = "disk-full"
	KindDiskStall Kind = "disk-stall"
	KindCorrupt   Kind = "corrupt"
)

// Kinds returns every kind.
func Kinds() []Kind {
	return []Kind{KindKill, KindStop, KindPause, KindPartition, KindLatency, KindLoss, KindPowerLoss, KindDiskFull, KindDiskStall, KindCorrupt}
}

// Validate returns an error that lists the kinds if k is not one.
func (k Kind) Validate() error {
	if !slices.Contains(Kinds(), k) {
		return fmt.Errorf("no fault is called %q; the faults are %v", k, Kinds())
	}
	return nil
}

// OnNetwork reports whether the kind acts on packets.
func (k Kind) OnNetwork() bool { return k == KindPartition || k == KindLatency || k == KindLoss }

// OnDisk reports whether the kind acts on volumes, and so on every node that mounts them.
func (k Kind) OnDisk() bool {
	return k == KindPowerLoss || k == KindDiskFull || k == KindDiskStall || k == KindCorrupt
}

// EndsProcess reports whether the kind is over as soon as it has struck, with
// the nodes' processes gone. Any other lasts until it is healed.
func (k Kind) EndsProcess() bool { return k == KindKill || k == KindStop || k == KindPowerLoss }

// TakesDown reports whether the kind may stop a node from serving, and not just slow it.
func (k Kind) TakesDown() bool { return k != KindLatency && k != KindLoss }
