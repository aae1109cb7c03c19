package openwire_test

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/openwire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport/transporttest"
	wire "github.com/mqchaos/mqchaos/internal/openwire"
)

func FuzzConversation(f *testing.F) {
	tx, m := wire.TransactionID{Connection: connection, Value: 1}, numbered(1)
	m.Transaction = tx
	var conversation []byte
	for _, command := range []wire.Command{
		&wire.WireFormatInfo{Version: wire.MaxVersion},
		&wire.ConnectionInfo{ID: connection, FaultTolerant: true},
		&wire.ProducerInfo{ID: producer, Destination: orders, WindowBytes: 1},
		&wire.ConsumerInfo{ID: consumer, Destination: orders, Selector: "JMSPriority < 5"},
		&wire.DestinationInfo{Destination: wire.Destination{Kind: wire.TempQueue, Name: connection + ":1"}},
		&wire.TransactionInfo{ID: tx, Step: wire.Begin},
		m,
		&wire.TransactionInfo{ID: tx, Step: wire.Commit},
		&wire.MessagePull{Consumer: consumer, TimeoutMillis: -1},
		ackRange(wire.MessageID{}, numbered(2).ID, 1),
		&wire.ConsumerControl{ID: consumer, Prefetch: 5},
		&wire.RemoveInfo{ID: &consumer},
		&wire.ShutdownInfo{},
	} {
		var err error
		conversation, err = new(wire.Encoder).Append(conversation, command)
		assert.NilError(f, err)
	}
	transporttest.Fuzz(f, openwire.Protocol, conversation)
}
