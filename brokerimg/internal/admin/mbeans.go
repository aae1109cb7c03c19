package admin

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/internal/version"
)

const jmxDomain = "org.apache.activemq"

// objectName holds the key properties of a JMX name in jmxDomain.
type objectName map[string]string

// String returns the canonical form, which has its keys sorted.
func (n objectName) String() string {
	var properties []string
	for _, key := range slices.Sorted(maps.Keys(n)) {
		properties = append(properties, key+"="+n[key])
	}
	return jmxDomain + ":" + strings.Join(properties, ",")
}

// namePartEncoder replaces the characters that JMX reserves, as ActiveMQ does.
var namePartEncoder = strings.NewReplacer(":", "_", ",", "_", "'", "_", `"`, "_", "?", "&qe;", "=", "&amp;", "*", "&ast;")

type attributes map[string]json.RawMessage

type mbean struct {
	name           objectName
	readAttributes func() attributes
}

// encodeJSON is for types that cannot fail to encode.
func encodeJSON[T any](value T) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}

// listMBeans returns only the broker's own on a standby, whose stats are nil.
func listMBeans(options broker.Options, stats *broker.Stats) []mbean {
	brokerName := namePartEncoder.Replace(options.Name)
	var queueNames []objectName
	beans := []mbean{{objectName{"type": "Broker", "brokerName": brokerName}, func() attributes {
		return readBrokerAttributes(options, stats, queueNames)
	}}}
	if stats == nil {
		return beans
	}
	// A broker whose store fails exits, so one that is active is healthy.
	beans = append(beans, mbean{objectName{"type": "Broker", "brokerName": brokerName, "service": "Health"}, func() attributes {
		return attributes{healthAttribute: encodeJSON("Good")}
	}})
	for _, q := range stats.Queues {
		if q.Destination.Kind != message.Queue || q.Subscription != "" {
			continue
		}
		name := objectName{"type": "Broker", "brokerName": brokerName, "destinationType": "Queue", "destinationName": namePartEncoder.Replace(q.Destination.Name)}
		queueNames = append(queueNames, name)
		beans = append(beans, mbean{name, func() attributes { return readQueueAttributes(q) }})
	}
	return beans
}

const healthAttribute = "CurrentStatus"

func readQueueAttributes(q broker.QueueStats) attributes {
	return attributes{
		"Name":          encodeJSON(q.Destination.Name),
		"QueueSize":     encodeJSON(q.Messages),
		"ConsumerCount": encodeJSON(q.Consumers),
		"EnqueueCount":  encodeJSON(q.Enqueued),
		"DequeueCount":  encodeJSON(q.Acknowledged),
		"ForwardCount":  encodeJSON(q.Forwarded),
		"ExpiredCount":  encodeJSON(q.Expired),
	}
}

func readBrokerAttributes(options broker.Options, stats *broker.Stats, queueNames []objectName) attributes {
	values := attributes{
		"BrokerName":    encodeJSON(options.Name),
		"BrokerVersion": encodeJSON(version.String()),
		"Slave":         encodeJSON(stats == nil),
	}
	if stats == nil {
		return values
	}
	var enqueueCount, dequeueCount uint64
	consumerCount := 0
	for _, q := range stats.Queues {
		enqueueCount += q.Enqueued
		dequeueCount += q.Acknowledged
		consumerCount += q.Consumers
	}
	references := make([]map[string]string, len(queueNames))
	for i, name := range queueNames {
		references[i] = map[string]string{"objectName": name.String()}
	}
	maps.Copy(values, attributes{
		"CurrentConnectionsCount": encodeJSON(stats.OpenConnections),
		"TotalConnectionsCount":   encodeJSON(stats.Connections),
		"TotalMessageCount":       encodeJSON(stats.Messages),
		"TotalEnqueueCount":       encodeJSON(enqueueCount),
		"TotalDequeueCount":       encodeJSON(dequeueCount),
		"TotalConsumerCount":      encodeJSON(consumerCount),
		"Queues":                  encodeJSON(references),
	})
	for prefix, usage := range map[string]struct{ bytes, limit int64 }{
		"Memory":            {stats.MemoryBytes, options.MemoryLimit},
		"Store":             {stats.StoreBytes, options.StoreLimit},
		"Temp":              {stats.TempBytes, options.TempLimit},
		"JobSchedulerStore": {stats.Jobs.Bytes, options.Scheduler.Limit},
	} {
		values[prefix+"Limit"] = encodeJSON(usage.limit)
		values[prefix+"PercentUsage"] = encodeJSON(usage.bytes * 100 / max(usage.limit, 1))
	}
	return values
}
