package engine

import (
	"net"
	"net/netip"
	"testing"

	"github.com/moby/moby/client"
	"gotest.tools/v3/assert"
)

func TestPortsBindToTheNarrowestReachableAddress(t *testing.T) {
	for _, c := range []struct{ engine, override, bind, dial, err string }{
		{engine: "127.0.0.1", bind: "127.0.0.1", dial: "127.0.0.1"},
		{engine: "::1", bind: "127.0.0.1", dial: "127.0.0.1"},
		{engine: "10.1.2.3", bind: "10.1.2.3", dial: "10.1.2.3"},
		{engine: "100.64.0.7", bind: "100.64.0.7", dial: "100.64.0.7"},
		{engine: "fd00::7", bind: "fd00::7", dial: "fd00::7"},
		{engine: "192.0.2.1", err: "set MQCHAOS_PUBLISH_ADDRESS=192.0.2.1"},
		{engine: "2001:db8::1", err: "is not private"},
		{engine: "192.0.2.1", override: "192.0.2.1", bind: "192.0.2.1", dial: "192.0.2.1"},
		{engine: "192.0.2.1", override: "10.1.2.3", bind: "10.1.2.3", dial: "192.0.2.1"},
		{engine: "10.1.2.3", override: "0.0.0.0", bind: "0.0.0.0", dial: "10.1.2.3"},
		{engine: "127.0.0.1", override: "0.0.0.0", bind: "0.0.0.0", dial: "127.0.0.1"},
		{engine: "127.0.0.1", override: "::", bind: "::", dial: "::1"},
		{engine: "127.0.0.1", override: "127.0.0.2", bind: "127.0.0.2", dial: "127.0.0.2"},
		{engine: "10.1.2.3", override: "127.0.0.1", err: "cannot be reached on the remote engine"},
		{engine: "10.1.2.3", override: "all", err: `MQCHAOS_PUBLISH_ADDRESS is "all"`},
	} {
		t.Run(c.engine+" "+c.override, func(t *testing.T) {
			addresses, err := selectPortAddresses(netip.MustParseAddr(c.engine), c.override)
			if c.err != "" {
				assert.ErrorContains(t, err, c.err)
				return
			}
			assert.NilError(t, err)
			assert.Equal(t, addresses, PortAddresses{Bind: netip.MustParseAddr(c.bind), Dial: netip.MustParseAddr(c.dial)})
		})
	}
}

func TestTCPEngineOnLoopbackPublishesOnLoopback(t *testing.T) {
	t.Setenv(publishAddressVariable, "")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NilError(t, err)
	defer listener.Close()
	docker, err := client.New(client.WithHost("tcp://" + listener.Addr().String()))
	assert.NilError(t, err)
	defer docker.Close()

	addresses, err := ResolvePortAddresses(t.Context(), docker)
	assert.NilError(t, err)
	assert.Equal(t, addresses, PortAddresses{Bind: loopback, Dial: loopback})
}
