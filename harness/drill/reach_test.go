package drill_test

import (
	"net/http/httptrace"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/drill"
	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/internal/engine"
)

// On Docker Desktop, containers' addresses cannot be reached. On Linux they can,
// so no other test would notice a run that dials one.
func TestARunDialsOnlyTheEngineAndPublishedPorts(t *testing.T) {
	docker, err := engine.Client()
	assert.NilError(t, err)
	addresses, err := engine.ResolvePortAddresses(t.Context(), docker)
	assert.NilError(t, err)
	image, err := brokerimg.Build(t.Context())
	assert.NilError(t, err)
	url, err := drill.ParseURL("stomp://broker-a,broker-b/queue/orders")
	assert.NilError(t, err)

	var dials atomic.Int32
	// Every net.Dialer calls this hook, not only that of package http.
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{ConnectStart: func(network, address string) {
		if network != "unix" {
			dials.Add(1)
			assert.Check(t, netip.MustParseAddrPort(address).Addr() == addresses.Dial, "the run dialled %s", address)
		}
	}})
	result, err := drill.Run(ctx, drill.Plan{
		Files: []string{"../../compose/failover/compose.yaml"}, Env: []string{"BROKER_IMAGE=" + image},
		Send: url, Exclusive: []string{"broker-a", "broker-b"},
		Faults: []fault.Kind{fault.KindPartition}, Duration: time.Second,
	}, drill.Options{Dir: t.TempDir()})
	assert.NilError(t, err)
	assert.Equal(t, result.Verdict(), check.Pass, result.Text())
	assert.Assert(t, dials.Load() > 0, "the hook saw no dial")
}
