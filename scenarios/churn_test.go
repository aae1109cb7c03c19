package scenarios

import (
	"context"
	"crypto/rand"
	"sync"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/client"
)

// churn has clients of each protocol visit the brokers in turn, until stop is called.
func churn(t *testing.T, stack *harness.Stack, brokers []string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var visitors sync.WaitGroup
	for protocol, port := range map[client.Protocol]int{harness.STOMP: 61613, harness.AMQP: autoPort, harness.OpenWire: autoPort} {
		var addrs []string
		for _, broker := range brokers {
			addrs = append(addrs, stack.Addr(broker, port))
		}
		visitors.Go(func() {
			visits, pace := 0, time.Tick(100*time.Millisecond)
			for n := 0; ctx.Err() == nil; n++ {
				if visit(ctx, protocol, addrs[n%len(addrs)]) == nil { // A standby or a fault may turn it away.
					visits++
				}
				<-pace
			}
			t.Logf("%d clients came and went in %s", visits, protocol.Name())
			assert.Check(t, visits > 0)
		})
	}
	return func() {
		cancel()
		visitors.Wait()
	}
}

// visit leaves the broker all that it can to clear up: a subscription of its own, a
// message that it has not acknowledged, and a transaction that is still open.
func visit(ctx context.Context, protocol client.Protocol, addr string) error {
	conn, err := client.Dial(ctx, protocol, addr, client.Options{})
	if err != nil {
		return err
	}
	defer conn.Close()
	topic, message := harness.Topic("visits."+rand.Text()), client.Message{Persistent: true, Body: make([]byte, 1<<10)}
	requests := []func(done func(error)) error{
		func(done func(error)) error { return conn.Subscribe(topic, 1, func(client.Delivery) {}, done) },
		func(done func(error)) error { return conn.Send(topic, message, done) },
	}
	if transactor, can := conn.(client.Transactor); can {
		requests = append(requests, func(done func(error)) error {
			tx, err := transactor.Begin(func(error) {})
			if err != nil {
				return err
			}
			return tx.Send(topic, message, done)
		})
	}
	for _, request := range requests {
		if err := client.Await(request); err != nil {
			return err
		}
	}
	return nil
}
