package client

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"sync"

	goamqp "github.com/Azure/go-amqp"
)

const (
	managementAddress = "/management"
	// topicExchange is also where RabbitMQ routes STOMP's and address version 1's topics.
	topicExchange = "amq.topic"
)

// A managementClient declares queues and bindings on RabbitMQ 4, by HTTP-style requests over
// a link pair (RabbitMQ 4.3.5, rabbit_amqp_management.erl). It attaches on first use.
type managementClient struct {
	session  *goamqp.Session
	declared func(what string) // May be nil.

	mu        sync.Mutex // Held for a whole request, so responses need no correlation.
	requests  *goamqp.Sender
	responses *goamqp.Receiver
}

// A managementError is a response whose status is not 2xx.
type managementError struct{ request, status, detail string }

func (e managementError) Error() string {
	return fmt.Sprintf("RabbitMQ answered %s with status %s: %s", e.request, e.status, e.detail)
}

// resolveTarget returns the address for sends to a destination.
func (m *managementClient) resolveTarget(to Destination) (string, error) {
	if to.Kind == Topic {
		return "/exchanges/" + topicExchange + "/" + url.PathEscape(to.Name), nil
	}
	return m.ensureQueue(to.Name)
}

// resolveSource returns the address for a subscription. That to a topic gets an exclusive queue.
func (m *managementClient) resolveSource(from Destination) (string, error) {
	if from.Kind == Queue {
		return m.ensureQueue(from.Name)
	}
	name := "mqchaos.subscription." + rand.Text()
	address := formatQueueAddress(name)
	if err := m.sendRequest("PUT", address, map[string]any{"durable": false, "exclusive": true}); err != nil {
		return "", err
	}
	return address, m.sendRequest("POST", "/bindings", map[string]any{
		"source": topicExchange, "destination_queue": name, "binding_key": from.Name, "arguments": map[string]any{},
	})
}

// ensureQueue looks the queue up first, since redeclaring it with other arguments fails.
func (m *managementClient) ensureQueue(name string) (address string, err error) {
	address = formatQueueAddress(name)
	err = m.sendRequest("GET", address, goamqp.Null{})
	response, _ := errors.AsType[managementError](err)
	if response.status != "404" {
		return address, err
	}
	err = m.sendRequest("PUT", address, map[string]any{"durable": true})
	if err == nil && m.declared != nil {
		m.declared(fmt.Sprintf("the durable queue %q", name))
	}
	return address, err
}

func formatQueueAddress(name string) string { return "/queues/" + url.PathEscape(name) }

// sendRequest takes an AMQP value as the body.
func (m *managementClient) sendRequest(method, path string, body any) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.requests == nil {
		if err := m.attachLinks(); err != nil {
			return err
		}
	}
	properties := &goamqp.MessageProperties{MessageID: rand.Text(), To: &path, Subject: &method, ReplyTo: new("$me")}
	if err := m.requests.Send(noDeadline, &goamqp.Message{Properties: properties, Value: body}, nil); err != nil {
		return err
	}
	response, err := m.responses.Receive(noDeadline, nil)
	if err != nil {
		return err
	}
	if response.Properties == nil || response.Properties.Subject == nil {
		return fmt.Errorf("the response to %s %s has no status", method, path)
	}
	status := *response.Properties.Subject
	if len(status) == 3 && status[0] == '2' {
		return nil
	}
	return managementError{method + " " + path, status, fmt.Sprint(response.Value)}
}

// attachLinks attaches the receiver first: RabbitMQ ends the session if a request
// precedes the credit for its response, which go-amqp issues asynchronously.
func (m *managementClient) attachLinks() (err error) {
	const linkName = "management"
	paired, settled := map[string]any{"paired": true}, goamqp.SenderSettleModeSettled.Ptr()
	m.responses, err = m.session.NewReceiver(noDeadline, managementAddress, &goamqp.ReceiverOptions{
		Name: linkName, TargetAddress: managementAddress, Properties: paired, RequestedSenderSettleMode: settled, Credit: 100,
	})
	if err != nil {
		return err
	}
	m.requests, err = m.session.NewSender(noDeadline, managementAddress, &goamqp.SenderOptions{
		Name: linkName, SourceAddress: managementAddress, Properties: paired, SettlementMode: settled,
	})
	return err
}
