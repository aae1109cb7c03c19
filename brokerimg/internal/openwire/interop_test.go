package openwire_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/go-stomp/stomp/v3/frame"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
	wire "github.com/mqchaos/mqchaos/internal/openwire"
)

// letter is what every protocol can say of a message.
type letter struct {
	Kind, Body, CorrelationID string
	Color, Count              string // properties; Count is an int where the protocol has types
}

type speaker struct {
	send    func(*testing.T, *servertest.Broker, letter)
	receive func(*testing.T, *servertest.Broker) letter
}

func TestEveryPairOfProtocols(t *testing.T) {
	speakers := map[string]speaker{
		"stomp": {sendSTOMP, receiveSTOMP}, "amqp": {sendAMQP, receiveAMQP}, "openwire": {sendOpenWire, receiveOpenWire},
	}
	bodies := map[string]string{"text": "é€😀\x00.", "bytes": "\x00\xff\xc0\x80", "map": "é😀"} // a map's one value, named "key"
	for from, sender := range speakers {
		for to, receiver := range speakers {
			for kind, body := range bodies {
				t.Run(from+"/"+to+"/"+kind, func(t *testing.T) {
					b, sent := servertest.Start(t), letter{kind, body, "order é😀", "grün 😀", "-7"}
					sender.send(t, b, sent)
					assert.Equal(t, receiver.receive(t, b), sent)
				})
			}
		}
	}
}

func sendSTOMP(_ *testing.T, b *servertest.Broker, l letter) {
	if l.Kind == "map" {
		l.Body = `{"key":"` + l.Body + `"}`
	}
	b.STOMP().Send("/queue/orders", l.Body, "amq-msg-type", l.Kind, frame.ContentLength, strconv.Itoa(len(l.Body)),
		"correlation-id", l.CorrelationID, "color", l.Color, "count", l.Count)
}

func receiveSTOMP(t *testing.T, b *servertest.Broker) letter {
	c := b.STOMP()
	c.Subscribe("/queue/orders")
	f := c.Receive()
	l := letter{f.Header.Get("amq-msg-type"), string(f.Body), f.Header.Get("correlation-id"), f.Header.Get("color"), f.Header.Get("count")}
	switch l.Kind {
	case "":
		l.Kind = "bytes"
	case "map":
		_, err := fmt.Sscanf(l.Body, `{"key":%q}`, &l.Body)
		assert.NilError(t, err)
	}
	return l
}

func amqpSession(t *testing.T, b *servertest.Broker) (context.Context, *amqp.Session) {
	ctx, cancel := context.WithTimeout(t.Context(), servertest.Patience)
	t.Cleanup(cancel)
	conn, err := amqp.Dial(ctx, "amqp://"+b.Addr, nil)
	assert.NilError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	session, err := conn.NewSession(ctx, nil)
	assert.NilError(t, err)
	return ctx, session
}

func sendAMQP(t *testing.T, b *servertest.Broker, l letter) {
	count, _ := strconv.Atoi(l.Count)
	m := &amqp.Message{
		Properties:            &amqp.MessageProperties{CorrelationID: l.CorrelationID},
		ApplicationProperties: map[string]any{"color": l.Color, "count": int32(count)},
	}
	switch l.Kind {
	case "text":
		m.Value = l.Body
	case "bytes":
		m.Data = [][]byte{[]byte(l.Body)}
	case "map":
		m.Value = map[string]any{"key": l.Body}
	}
	ctx, session := amqpSession(t, b)
	sender, err := session.NewSender(ctx, "orders", nil)
	assert.NilError(t, err)
	assert.NilError(t, sender.Send(ctx, m, nil))
}

func receiveAMQP(t *testing.T, b *servertest.Broker) letter {
	ctx, session := amqpSession(t, b)
	receiver, err := session.NewReceiver(ctx, "orders", nil)
	assert.NilError(t, err)
	m, err := receiver.Receive(ctx, nil)
	assert.NilError(t, err)
	l := letter{
		"bytes", string(m.GetData()), fmt.Sprint(m.Properties.CorrelationID),
		fmt.Sprint(m.ApplicationProperties["color"]), fmt.Sprint(m.ApplicationProperties["count"]),
	}
	switch value := m.Value.(type) {
	case string:
		l.Kind, l.Body = "text", value
	case map[string]any:
		l.Kind, l.Body = "map", fmt.Sprint(value["key"])
	}
	return l
}

func openWireClient(t *testing.T, b *servertest.Broker) *wire.Client {
	client, err := wire.Dial(t.Context(), b.Addr, wire.Options{Timeout: servertest.Patience})
	assert.NilError(t, err)
	t.Cleanup(client.Close)
	return client
}

func sendOpenWire(t *testing.T, b *servertest.Broker, l letter) {
	types := map[string]wire.MessageType{"text": wire.TextMessage, "bytes": wire.BytesMessage, "map": wire.MapMessage}
	text := func(s string) wire.Value { return wire.Value{Type: wire.String, Text: s} }
	count, _ := strconv.ParseInt(l.Count, 10, 32)
	properties, err := wire.AppendMap(nil, []wire.Entry{
		{Name: "color", Value: text(l.Color)}, {Name: "count", Value: wire.Value{Type: wire.Int, Integer: count}},
	})
	assert.NilError(t, err)
	m := &wire.Message{Type: types[l.Kind], Destination: orders, CorrelationID: l.CorrelationID, Properties: properties}
	assert.NilError(t, m.SetBody(wire.Body{Data: []byte(l.Body), Entries: []wire.Entry{{Name: "key", Value: text(l.Body)}}}, nil))
	assert.NilError(t, wire.Await(func(done func(error)) error { return openWireClient(t, b).Send(m, done) }))
}

func receiveOpenWire(t *testing.T, b *servertest.Broker) letter {
	p := logIn(t, b)
	p.exchange(0)
	m := p.receive()
	body, err := m.Body(0)
	assert.NilError(t, err)
	entries, err := wire.DecodeMap(body.Entries, m.Properties)
	assert.NilError(t, err)
	values := map[string]string{}
	for _, entry := range entries {
		values[entry.Name] = entry.Value.String()
	}
	kinds := map[wire.MessageType]string{wire.TextMessage: "text", wire.BytesMessage: "bytes", wire.MapMessage: "map"}
	return letter{kinds[m.Type], string(body.Data) + values["key"], m.CorrelationID, values["color"], values["count"]}
}
