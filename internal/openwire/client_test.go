package openwire

import (
	"bufio"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
)

// scripted connects a client to a peer that confirms the login, and passes each later command to
// react. That returns the answer, if any, and whether to go on reading.
func scripted(t *testing.T, react func(Command) (Command, bool)) (*Client, net.Conn) {
	near, far := net.Pipe()
	go func() {
		decoder := NewDecoder(bufio.NewReader(far), 1<<20)
		for more := true; more; {
			command, err := decoder.Next()
			answer := command
			switch command.(type) {
			case nil:
				assert.Check(t, err != nil)
				return
			case *WireFormatInfo:
			case *ConnectionInfo, *SessionInfo:
				answer = &Response{CorrelationID: command.Head().CommandID}
			default:
				answer, more = react(command)
			}
			if answer != nil {
				_, _ = far.Write(encode(t, answer))
			}
		}
	}()
	client, err := Connect(near, Options{Timeout: time.Minute})
	assert.NilError(t, err)
	t.Cleanup(client.Close)
	return client, far
}

func send(client *Client) error {
	return Await(func(done func(error)) error { return client.Send(&Message{Type: PlainMessage}, done) })
}

// keepAlivesOnly is a broker that is alive but answers nothing.
func keepAlivesOnly(command Command) (Command, bool) {
	if _, ok := command.(*KeepAliveInfo); ok {
		return &KeepAliveInfo{}, true
	}
	return nil, true
}

func TestFrozenBrokerEndsEveryRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := scripted(t, func(Command) (Command, bool) { return nil, false })
		assert.ErrorIs(t, send(client), ErrTimeout)
		assert.ErrorIs(t, send(client), ErrTimeout)
	})
}

func TestIdleConnectionLastsButUnansweredRequestDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := scripted(t, keepAlivesOnly)
		time.Sleep(time.Hour)
		assert.NilError(t, client.Err())
		assert.ErrorIs(t, send(client), ErrTimeout)
	})
}

func TestKilledBrokerEndsRequestsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, far := scripted(t, keepAlivesOnly)
		time.AfterFunc(time.Second, func() { _ = far.Close() })
		assert.ErrorContains(t, send(client), "EOF")
	})
}

func TestRefusalLeavesTheConnectionOpen(t *testing.T) {
	full := Exception{"javax.jms.ResourceAllocationException", "full"}
	client, _ := scripted(t, func(command Command) (Command, bool) {
		if !command.Head().ResponseRequired {
			return nil, true
		}
		return &ExceptionResponse{Response{CorrelationID: command.Head().CommandID}, full}, true
	})
	assert.Equal(t, send(client), full)
	assert.Assert(t, full.IsResourceLimit() && !full.IsSecurity())
	assert.NilError(t, client.Err())
}
