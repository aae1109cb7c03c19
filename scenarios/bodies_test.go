package scenarios

import (
	"context"
	"testing"

	goamqp "github.com/Azure/go-amqp"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/client"
)

// A jmsBody is one of the five types, as each protocol writes it.
type jmsBody struct {
	name  string // As in STOMP's amq-msg-type.
	stomp string
	amqp  amqpBody
}

type amqpBody struct {
	Data        [][]byte
	Value       any
	ContentType string
}

// A Java string, serialised. The broker must carry it without looking inside.
const javaObject = "\xac\xed\x00\x05t\x00\x02hi"

var jmsBodies = []jmsBody{
	{"text", "grüß dich", amqpBody{Value: "grüß dich"}},
	{"bytes", "\x00\xff\n", amqpBody{Data: [][]byte{[]byte("\x00\xff\n")}}},
	{"map", `{"count":3}`, amqpBody{Value: map[string]any{"count": int64(3)}}},
	{"stream", `["one",2,true]`, amqpBody{Value: []any{"one", int64(2), true}}},
	{"object", javaObject, amqpBody{Data: [][]byte{[]byte(javaObject)}, ContentType: "application/x-java-serialized-object"}},
}

// Each type arrives as that type, whichever protocol sends it and whichever receives it.
func bodyTypes(t *testing.T, stack *harness.Stack) {
	node := activeOfPair(stack)
	for _, body := range jmsBodies {
		t.Run(body.name, func(t *testing.T) {
			if body.name != "text" && body.name != "bytes" {
				skipOnActiveMQ(t, "its STOMP has only text and bytes")
			}
			stack, queue := stack.For(t), harness.Queue(ownName(t))
			stomp := openSession(t, stack, node, harness.STOMP)
			viaSTOMP := client.Message{Persistent: true, Body: []byte(body.stomp), Properties: map[string]string{"amq-msg-type": body.name}}
			stomp.send(queue, viaSTOMP)
			in := stomp.subscribe(queue)
			assert.Equal(t, stompBodyType(in.expect(body.stomp)), body.name, "STOMP to STOMP")
			if !hasAMQP(t) {
				return
			}

			amqp, amqpQueue := openGoAMQP(t, stack, node), harness.Queue(queue.Name+".amqp")
			sendAMQP(t, amqp, queue, body.amqp)
			assert.Equal(t, stompBodyType(in.expect(body.stomp)), body.name, "AMQP to STOMP")

			stomp.send(amqpQueue, viaSTOMP)
			sendAMQP(t, amqp, amqpQueue, body.amqp)
			receiver, err := amqp.NewReceiver(t.Context(), amqpQueue.Name, &goamqp.ReceiverOptions{Credit: 2})
			assert.NilError(t, err)
			assert.DeepEqual(t, receiveAMQP(t, receiver), body.amqp)
			assert.DeepEqual(t, receiveAMQP(t, receiver), body.amqp)
		})
	}
}

func stompBodyType(d client.Delivery) string {
	if name := d.Properties["amq-msg-type"]; name != "" {
		return name
	}
	if _, sized := d.Properties["content-length"]; sized {
		return "bytes"
	}
	return "text"
}

func sendAMQP(t *testing.T, s *goamqp.Session, to client.Destination, body amqpBody) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), longEnough)
	defer cancel()
	message := &goamqp.Message{Data: body.Data, Value: body.Value}
	if body.ContentType != "" {
		message.Properties = &goamqp.MessageProperties{ContentType: &body.ContentType}
	}
	sender, err := s.NewSender(ctx, to.Name, nil)
	assert.NilError(t, err)
	assert.NilError(t, sender.Send(ctx, message, nil))
}

func receiveAMQP(t *testing.T, receiver *goamqp.Receiver) amqpBody {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), longEnough)
	defer cancel()
	message, err := receiver.Receive(ctx, nil)
	assert.NilError(t, err)
	body := amqpBody{Data: message.Data, Value: message.Value}
	// A plain binary body may be labelled as such.
	if p := message.Properties; p != nil && p.ContentType != nil && *p.ContentType != "application/octet-stream" {
		body.ContentType = *p.ContentType
	}
	return body
}
