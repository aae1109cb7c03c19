package server_test

import (
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"weak"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/poll"

	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
)

// A process may be deposed any number of times, and each term can hold as much as memoryUsage.
func TestADeposedBrokerIsCollected(t *testing.T) {
	b := servertest.Start(t)
	next := make(chan string, 1)
	b.Server.OnActive = func(addresses []net.Addr) { next <- addresses[0].String() }
	client := b.STOMP()
	client.Subscribe("/queue/orders")
	client.Send("/queue/kept", "expires in the far future", "expires", "9999999999999")
	client.Send("/queue/kept", "due in an hour", "AMQ_SCHEDULED_DELAY", "3600000")
	deposed := weak.Make(b.Server.Active())

	assert.NilError(t, os.Remove(filepath.Join(b.Server.StoreDir(), "epoch-0000000001")))
	<-next

	poll.WaitOn(t, func(poll.LogT) poll.Result {
		if runtime.GC(); deposed.Value() != nil {
			return poll.Continue("something still refers to the deposed broker")
		}
		return poll.Success()
	}, poll.WithTimeout(servertest.Patience))
}
