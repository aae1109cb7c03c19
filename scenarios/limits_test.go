package scenarios

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/internal/openwire"
)

// Each story asks for more memory than the container has. The broker refuses, or makes the client wait,
// and the traffic beside it keeps its connection.
func TestLimitsHoldUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	skipOnActiveMQ(t, "these limits are mqbroker's")
	stack := upWithAMQP(t, "limits")
	bystander := stack.Traffic(harness.Queue("bystander"), harness.Via(stack.Nodes("broker"), harness.STOMP), harness.Timeout(longEnough))
	for _, story := range []struct {
		name string
		run  func(*testing.T, *harness.Stack)
	}{
		{"a thousand connections", thousandClientsAnnounceTheLargestMessage},
		{"unfinished messages", unfinishedMessagesGiveWay},
		{"small requests", smallRequestsCannotGrowLarge},
		{"large bodies", largeBodiesStillPass},
	} {
		t.Run(story.name, func(t *testing.T) { story.run(t, stack.For(t)) })
		bystander.AwaitConfirmed(10)
	}
	assert.Equal(t, bystander.Connections(), 1)
	bystander.Verify(check.NoFaults(), check.NoDuplicates(), check.InOrder())
}

func dialRaw(t *testing.T, stack *harness.Stack) net.Conn {
	t.Helper()
	socket, err := net.Dial("tcp", stack.Addr("broker", autoPort))
	assert.NilError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	assert.NilError(t, socket.SetDeadline(time.Now().Add(longEnough)))
	return socket
}

const (
	stompLogin   = "CONNECT\n\n\x00"
	stompLargest = "SEND\ndestination:q\ncontent-length:104857600\n\n"
)

func thousandClientsAnnounceTheLargestMessage(t *testing.T, stack *harness.Stack) {
	sockets := make([]net.Conn, 1000)
	for i := range sockets {
		sockets[i] = dialRaw(t, stack)
		_, err := fmt.Fprintf(sockets[i], "%sSEND\ndestination:own.%d\nreceipt:1\n\n\x00%s", stompLogin, i, stompLargest)
		assert.NilError(t, err)
	}
	for _, socket := range sockets {
		in := bufio.NewReader(socket)
		for _, want := range []string{"CONNECTED", "RECEIPT"} {
			frame, err := in.ReadString(0)
			assert.NilError(t, err)
			assert.Assert(t, cmp.Contains(frame, want))
		}
	}
	openSession(t, stack, stack.Node("broker"), harness.STOMP).send(harness.Queue("large"), persistent(strings.Repeat("x", mebibyte)))
}

// Together the clients offer 1.2 GiB, and none finishes its message.
func unfinishedMessagesGiveWay(t *testing.T, stack *harness.Stack) {
	start := make([]byte, 40*mebibyte)
	var clients sync.WaitGroup
	defer clients.Wait()
	dropped := make(chan string, 30)
	for i := range cap(dropped) {
		socket := dialRaw(t, stack)
		defer socket.Close()
		clients.Go(func() {
			answer, _ := io.ReadAll(socket)
			dropped <- string(answer)
		})
		clients.Go(func() {
			opening := []byte(stompLogin + stompLargest)
			if i%2 == 1 {
				opening = openWireLargest(t, fmt.Sprint("ID:", i))
			}
			_, _ = (&net.Buffers{opening, start}).WriteTo(socket) // until the broker, or the story, hangs up
		})
	}
	assert.Check(t, cmp.Contains(<-dropped, "while others waited for its memory"))
}

func openWireLargest(t *testing.T, id string) (opening []byte) {
	for _, command := range []openwire.Command{
		&openwire.WireFormatInfo{Version: openwire.MaxVersion}, &openwire.ConnectionInfo{ID: openwire.ConnectionID(id)},
	} {
		var err error
		opening, err = new(openwire.Encoder).Append(opening, command)
		assert.Check(t, err)
	}
	return binary.BigEndian.AppendUint32(opening, 100*mebibyte)
}

func smallRequestsCannotGrowLarge(t *testing.T, stack *harness.Stack) {
	node := stack.Node("broker")
	stomp := openSession(t, stack, node, harness.STOMP)
	var queues []string
	for i := range 600 {
		queues = append(queues, fmt.Sprint("c", i))
	}
	assert.ErrorContains(t, stomp.trySend(harness.Queue(strings.Join(queues, ",")), persistent(strings.Repeat("x", mebibyte))), "600 copies")

	pattern := "REGEX('" + strings.Repeat("a{1000}", 140) + "', a) OR "
	_, err := openSession(t, stack, node, harness.AMQP).tryOpen(client.Subscription{From: harness.Queue("q"), Selector: strings.Repeat(pattern, 60) + "b"})
	assert.ErrorContains(t, err, "invalid selector")

	json := "SEND\ndestination:q\namq-msg-type:stream\n\n[" + strings.Repeat("[],", 8<<20) + "[]]\x00"
	assert.Check(t, cmp.Contains(converse(t, stack.Addr("broker", autoPort), stompLogin+json+"DISCONNECT\n\n\x00"), "more than 1048576 values"))

	var bomb bytes.Buffer
	deflater, _ := zlib.NewWriterLevel(&bomb, zlib.BestSpeed) // the level is valid
	_, err = deflater.Write(make([]byte, 101*mebibyte))
	assert.NilError(t, errors.Join(err, deflater.Close()))
	var senders sync.WaitGroup
	defer senders.Wait()
	for range 6 {
		java, err := openwire.Connect(dialRaw(t, stack), openwire.Options{Timeout: longEnough})
		assert.NilError(t, err)
		m := &openwire.Message{Type: openwire.ObjectMessage, Destination: openwire.Destination{Kind: openwire.Queue, Name: "q"}, Compressed: true, Content: bomb.Bytes()}
		senders.Go(func() {
			assert.Check(t, cmp.ErrorContains(openwire.Await(func(done func(error)) error { return java.Send(m, done) }), "inflates to more than"))
		})
	}
}

func largeBodiesStillPass(t *testing.T, stack *harness.Stack) {
	body := strings.Repeat("x", 10*mebibyte)
	for _, protocol := range []client.Protocol{harness.STOMP, harness.AMQP} {
		s, queue := openSession(t, stack, stack.Node("broker"), protocol), harness.Queue("large."+protocol.Name())
		s.send(queue, persistent(body))
		s.ack(s.subscribe(queue).expect(body))
	}
}
