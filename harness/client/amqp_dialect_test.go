package client_test

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/client"
)

func openSubscription(conn client.JMSConn, subscription client.Subscription) error {
	subscription.Prefetch = 1
	return client.Await(func(done func(error)) error { return conn.Open(subscription, func(client.Delivery) {}, done) })
}

func TestRabbitMQQueueAddressDependsOnVersion(t *testing.T) {
	const address = "/queues/new%20orders"
	for name, test := range map[string]struct {
		version, lookupStatus              string
		expectedRequests, expectedDeclared []string
	}{
		"version 3":      {"3.13.7", "", []string{"send /queue/new orders"}, nil},
		"existing queue": {"4.3.5", "200", []string{"GET " + address, "send " + address}, nil},
		"missing queue":  {"4.3.5", "404", []string{"GET " + address, "PUT " + address, "send " + address}, []string{`the durable queue "new orders"`}},
	} {
		t.Run(name, func(t *testing.T) {
			broker := &amqpPeer{product: "RabbitMQ", version: test.version, statuses: map[string]string{"GET": test.lookupStatus, "PUT": "201"}}
			var declared []string
			conn := broker.connect(t, client.Options{Declared: func(what string) { declared = append(declared, what) }})
			for range 2 {
				assert.NilError(t, client.Await(func(done func(error)) error {
					return conn.Send(client.Destination{Kind: client.Queue, Name: "new orders"}, client.Message{}, done)
				}))
			}
			assert.DeepEqual(t, broker.getRequests(), test.expectedRequests)
			assert.DeepEqual(t, declared, test.expectedDeclared)
		})
	}
}

func TestRabbitMQ4ManagementErrorIsReported(t *testing.T) {
	broker := &amqpPeer{product: "RabbitMQ", version: "4.3.5", statuses: map[string]string{"GET": "404", "PUT": "400"}}
	err := openSubscription(broker.connect(t, client.Options{}), client.Subscription{From: orders})
	assertUnknown(t, err, "PUT /queues/orders with status 400: detail")
}

func TestRabbitMQ4TopicSubscriptionBindsExclusiveQueue(t *testing.T) {
	broker := &amqpPeer{product: "RabbitMQ", version: "4.3.5", statuses: map[string]string{"PUT": "201", "POST": "204"}}
	conn := broker.connect(t, client.Options{})
	assert.NilError(t, openSubscription(conn, client.Subscription{From: prices}))
	assert.NilError(t, client.Await(func(done func(error)) error { return conn.Send(prices, client.Message{}, done) }))
	requests := broker.getRequests()
	queue := strings.TrimPrefix(requests[0], "PUT /queues/")
	assert.DeepEqual(t, requests, []string{"PUT /queues/" + queue, "POST /bindings", "receive /queues/" + queue, "send /exchanges/amq.topic/prices"})
}

func TestAMQPSubscriptionIsRefusedUnlessHonoured(t *testing.T) {
	selector := client.Subscription{From: orders, Selector: "a = 1"}
	optionalSelector := client.Subscription{From: orders, Selector: "a = 1", OptionalSelector: true}
	durable := client.Subscription{From: prices, Durable: "archive"}
	for name, test := range map[string]struct {
		product, version string
		dropsFilters     bool
		subscription     client.Subscription
		expectedError    string
	}{
		"selector in the reply":         {"other", "1", false, selector, ""},
		"selector not in the reply":     {"other", "1", true, selector, `the selector "a = 1" on /queue/orders`},
		"optional selector":             {"other", "1", true, optionalSelector, ""},
		"durable":                       {"other", "1", false, durable, ""},
		"RabbitMQ 3 echoes a selector":  {"RabbitMQ", "3.10.8", false, selector, "the selector"},
		"RabbitMQ 4 drops a selector":   {"RabbitMQ", "4.3.5", true, selector, "the selector"},
		"RabbitMQ 4 applies a selector": {"RabbitMQ", "4.3.5", false, selector, ""},
		"RabbitMQ 3 durable":            {"RabbitMQ", "3.10.8", false, durable, `the durable subscription "archive"`},
		"RabbitMQ 4 durable":            {"RabbitMQ", "4.3.5", false, durable, `the durable subscription "archive"`},
	} {
		t.Run(name, func(t *testing.T) {
			broker := &amqpPeer{product: test.product, version: test.version, dropsFilters: test.dropsFilters, statuses: map[string]string{"GET": "200"}}
			err := openSubscription(broker.connect(t, client.Options{}), test.subscription)
			if test.expectedError == "" {
				assert.NilError(t, err)
				return
			}
			assert.ErrorIs(t, err, client.ErrRefused)
			assert.ErrorContains(t, err, "does not support "+test.expectedError)
		})
	}
}
