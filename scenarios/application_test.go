package scenarios

import (
	"context"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/go-stomp/stomp/v3"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/poll"
)

// An application's own client, configured once with both addresses, gets through
// a failover and a failback: the addresses outlast the restart.
func TestApplicationAcrossFailover(t *testing.T) {
	t.Parallel()
	stack := up(t, "failover")
	pair := stack.Nodes("broker-a", "broker-b")
	app := application{t, []string{stack.Addr("broker-a", 61613), stack.Addr("broker-b", 61613)}}
	first := pair.Active()

	conn := app.connect()
	app.send(conn, 1, 10)
	first.Kill()
	assert.Assert(t, conn.Send(ordersQueue, "text/plain", nil, stomp.SendOpt.Receipt) != nil, "a dead broker confirms nothing")

	app.send(app.connect(), 11, 20)
	first.Start()
	pair.Other(first).Kill()

	conn = app.connect()
	app.send(conn, 21, 30)
	app.expect(conn, 1, 30)
	assert.NilError(t, conn.Disconnect())
}

const ordersQueue = "/queue/orders"

// application uses go-stomp's ordinary connection, and nothing of the harness.
type application struct {
	t     *testing.T
	addrs []string
}

func (a application) connect() (conn *stomp.Conn) {
	a.t.Helper()
	poll.WaitOn(a.t, func(poll.LogT) poll.Result {
		var err error
		for _, addr := range a.addrs {
			if conn, err = a.dial(addr); err == nil {
				return poll.Success()
			}
		}
		return poll.Continue("no broker answers: %v", err)
	}, poll.WithTimeout(time.Minute))
	return conn
}

func (a application) dial(addr string) (*stomp.Conn, error) {
	socket, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	a.t.Cleanup(func() { socket.Close() })
	ctx, cancel := context.WithTimeout(a.t.Context(), time.Minute)
	defer cancel()
	return stomp.ConnectWithContext(ctx, socket)
}

func (a application) send(conn *stomp.Conn, from, to int) {
	a.t.Helper()
	for n := from; n <= to; n++ {
		err := conn.Send(ordersQueue, "text/plain", []byte(strconv.Itoa(n)), stomp.SendOpt.Receipt, stomp.SendOpt.Header("persistent", "true"))
		assert.NilError(a.t, err)
	}
}

func (a application) expect(conn *stomp.Conn, from, to int) {
	a.t.Helper()
	subscription, err := conn.Subscribe(ordersQueue, stomp.AckClientIndividual)
	assert.NilError(a.t, err)
	for n := from; n <= to; n++ {
		select {
		case message := <-subscription.C:
			assert.NilError(a.t, message.Err)
			assert.Equal(a.t, string(message.Body), strconv.Itoa(n))
			assert.NilError(a.t, conn.Ack(message))
		case <-time.After(time.Minute):
			a.t.Fatalf("message %d never arrived", n)
		}
	}
	assert.NilError(a.t, subscription.Unsubscribe())
}
