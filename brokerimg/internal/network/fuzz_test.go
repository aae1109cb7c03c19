package network

import (
	"bufio"
	"bytes"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport/transporttest"
)

func FuzzConversation(f *testing.F) {
	conversation := bytes.NewBufferString(preamble)
	out := bufio.NewWriter(conversation)
	say := func(kind frameType, body []byte) { assert.NilError(f, writeFrame(out, kind, body)) }
	terms := DefaultConnector().Terms
	terms.Duplex = true
	m := message.Message{Destination: message.NewQueue("q"), Persistent: true, Forwarding: &message.Forwarding{Crossed: []string{"peer"}}}
	demands := []broker.Demand{{Destination: m.Destination, Path: []string{"peer"}}, {Destination: message.NewTopic("t"), Path: []string{"peer"}, Durable: true}}

	say(helloFrame, terms.append(fields.AppendText(fields.AppendText(nil, "peer"), "name")))
	say(resumeFrame, fields.AppendUints(nil, 1, 1, 1, 7))
	say(transferFrame, m.Append(fields.AppendUints(nil, 7)))
	say(demandFrame, fields.AppendList(nil, demands, broker.Demand.Append))
	say(answerFrame, fields.AppendText(fields.AppendUints(nil, 1, uint64(broker.NoRoom)), "full"))
	say(forgetFrame, fields.AppendUints(nil, 7))
	say(pingFrame, nil)
	say(goodbyeFrame, fields.AppendText(nil, "bye"))
	assert.NilError(f, out.Flush())
	transporttest.Fuzz(f, Protocol, conversation.Bytes())
}
