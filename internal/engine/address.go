package engine

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/moby/moby/client"
)

// publishAddressVariable overrides [PortAddresses.Bind].
const publishAddressVariable = "MQCHAOS_PUBLISH_ADDRESS"

var (
	loopback = netip.MustParseAddr("127.0.0.1")
	// sharedAddressSpace (RFC 6598) is not routed on the internet. VPNs use it.
	sharedAddressSpace = netip.MustParsePrefix("100.64.0.0/10")
)

// PortAddresses are the two ends of a published port, which differ behind NAT or with a wildcard Bind.
type PortAddresses struct {
	// Bind is the address on which the engine listens.
	Bind netip.Addr
	// Dial is the address to which this process connects.
	Dial netip.Addr
}

// ResolvePortAddresses chooses the narrowest Bind address that this process can reach: loopback
// on a local engine, and on a remote one the address of its API, if that is private.
func ResolvePortAddresses(ctx context.Context, docker *client.Client) (PortAddresses, error) {
	conn, err := docker.Dialer()(ctx)
	if err != nil {
		return PortAddresses{}, fmt.Errorf("connect to Docker at %s: %w", docker.DaemonHost(), err)
	}
	defer conn.Close()
	engineAddress := loopback
	if peer, isTCP := conn.RemoteAddr().(*net.TCPAddr); isTCP {
		engineAddress = peer.AddrPort().Addr().Unmap()
	}
	return selectPortAddresses(engineAddress, os.Getenv(publishAddressVariable))
}

func selectPortAddresses(engineAddress netip.Addr, override string) (PortAddresses, error) {
	isLocal := engineAddress.IsLoopback()
	if isLocal {
		engineAddress = loopback
	}
	if override == "" {
		if !isLocal && !engineAddress.IsPrivate() && !sharedAddressSpace.Contains(engineAddress) {
			return PortAddresses{}, fmt.Errorf("the engine's address %s is not private, so ports published on it may be open to the internet; "+
				"reach the engine by a private address, or set %s=%[1]s to publish there", engineAddress, publishAddressVariable)
		}
		return PortAddresses{Bind: engineAddress, Dial: engineAddress}, nil
	}
	bind, err := netip.ParseAddr(override)
	if err != nil {
		return PortAddresses{}, fmt.Errorf("%s is %q, but must be an IP address of the engine's host, or 0.0.0.0 for all of them", publishAddressVariable, override)
	}
	switch {
	case isLocal && !bind.IsUnspecified():
		return PortAddresses{Bind: bind, Dial: bind}, nil
	case isLocal && bind.Is6():
		return PortAddresses{Bind: bind, Dial: netip.IPv6Loopback()}, nil
	case bind.IsLoopback():
		return PortAddresses{}, fmt.Errorf("%s is %s, which cannot be reached on the remote engine at %s", publishAddressVariable, bind, engineAddress)
	}
	return PortAddresses{Bind: bind, Dial: engineAddress}, nil
}
