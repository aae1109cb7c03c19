// Package wire holds what the harness and its fault agent say to each other.
// They speak net/rpc over the helper container's standard streams, so the
// harness needs nothing but the Docker API to reach it.
package wire

import (
	"net/netip"
	"slices"
	"time"
)

// None is the argument or the reply of a call that has none.
type None struct{}

// An Action is what a rule does to a packet.
type Action int

// The actions. Delay applies only to outgoing packets.
const (
	Drop Action = iota
	Reset
	Lose
	Delay
)

// A Rule acts on the packets between one network namespace and some addresses.
type Rule struct {
	// Counter names the count of the packets that the rule acts on.
	Counter  string
	Outgoing bool
	Peers    Addresses
	Action   Action

	Percent       float64 // For Lose.
	Delay, Jitter time.Duration
}

// Addresses are the IPv4 addresses that lie in Within and in none of Except.
type Addresses struct {
	Within netip.Prefix
	Except []netip.Prefix
}

// Contains reports whether addr is one of the addresses.
func (a Addresses) Contains(addr netip.Addr) bool {
	return a.Within.Contains(addr) && !slices.ContainsFunc(a.Except, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// Damage says how to corrupt a disk.
type Damage struct {
	// Files is a pattern for the names of the files to choose from. If it is empty,
	// the choice is among the files that Written selects, except logs and other auxiliary files.
	Files   string
	Written WriteQuery
	// Text restricts the choice to the places where it occurs.
	Text string
	// Truncate cuts the file off at the chosen byte, instead of inverting that.
	Truncate bool
	Seed     uint64
}

// A WriteQuery selects the writes to a disk.
type WriteQuery struct {
	// Since is a time on the engine's clock.
	Since time.Time
	// MountPoint is the path of the disk in a service's container.
	MountPoint string
}

// DiskSize is the size of every disk, in bytes. After changing it, run go generate.
const DiskSize = 4 << 30

// BackingDir is where a disk's keeper has a volume for the disk's contents.
const BackingDir = "/backing"
