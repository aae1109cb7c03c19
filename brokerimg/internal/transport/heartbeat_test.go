package transport

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
)

func TestHeartBeatsContinueWhileWriterWaitsForMemory(t *testing.T) {
	const (
		beat, largeMessage byte = 'b', 'm'
		messageBytes            = 2 * BufferBytes
		heartBeatLimit          = 300 * time.Millisecond
		waitDuration            = 10 * heartBeatLimit
	)
	for name, hasHeartBeats := range map[string]bool{"negotiated": true, "disabled": false} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &Server{Limits: DefaultLimits(), Budgets: NewBudgets(BufferBytes)}
				otherConnection := share{budget: server.Budgets.out}
				assert.NilError(t, otherConnection.take(messageBytes, nil))
				start := time.Now()
				time.AfterFunc(waitDuration, func() {
					otherConnection.keep(0)
					otherConnection.giveBack()
				})

				client, socket := net.Pipe()
				defer client.Close()
				go func() {
					_ = server.Run(t.Context(), socket, broker.Client{}, func(c *Conn) error {
						outbox := NewOutbox(c, func(item byte) error {
							if item == largeMessage && !c.reserveOutput(messageBytes) {
								return ErrStopped
							}
							return c.Out.WriteByte(item)
						})
						defer outbox.Close()
						if hasHeartBeats {
							outbox.KeepAlive(heartBeatLimit, beat)
						}
						outbox.Push(largeMessage)
						_, err := c.In.ReadByte()
						return err
					})
				}()

				for received := []byte{beat}; received[0] != largeMessage; {
					if hasHeartBeats {
						assert.NilError(t, client.SetReadDeadline(time.Now().Add(heartBeatLimit)))
					}
					_, err := client.Read(received)
					assert.NilError(t, err)
					assert.Assert(t, hasHeartBeats || received[0] != beat)
				}
				assert.Equal(t, time.Since(start), waitDuration)
			})
		})
	}
}
