package transport

import (
	"net"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
)

func TestStrangerWhoLeavesRepliesUnreadIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, socket := net.Pipe()
		go func() { _, _ = client.Write(make([]byte, 1<<20)) }()
		server := &Server{Limits: DefaultLimits()}
		err := server.Run(t.Context(), socket, broker.Client{}, func(c *Conn) error {
			outbox := NewOutbox(c, c.Out.WriteByte)
			defer outbox.Close()
			for {
				request, err := c.In.ReadByte()
				if err != nil {
					return err
				}
				outbox.Reply(request, 0)
			}
		})
		assert.ErrorIs(t, err, errUnreadBeforeLogin)
	})
}
