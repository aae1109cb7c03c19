//go:build linux

package lab

import (
	"fmt"
	"strconv"

	"github.com/mqchaos/mqchaos/harness/client"
)

var (
	alone        = []contender{mqbroker}
	withTuned    = []contender{mqbroker, activemqTuned}
	withActiveMQ = []contender{mqbroker, activemq, activemqTuned}
	oneOfEach    = []contender{mqbroker, activemqTuned, rabbitmqClassic}
	tunedPeers   = []contender{mqbroker, activemqTuned, rabbitmqClassic, rabbitmqQuorum}
	everyone     = []contender{mqbroker, activemq, activemqTuned, rabbitmqClassic, rabbitmqQuorum}
)

var (
	pipelined = workload{Producers: 4, InFlight: 256, Consumers: 4, spread: 4}
	sixteen   = workload{Producers: 16, Consumers: 4, spread: 4}
	lone      = workload{}
	lonePair  = workload{Consumers: 1}
	oneQueue  = workload{Producers: 4, InFlight: 256, Consumers: 1}
)

// catalogue lists every measure, in the order of the report.
var catalogue = []struct {
	title    string
	measures []measure
}{
	{"The disk", []measure{
		of("disk", []contender{disk}, syncs, rate("Writes of 1 KiB, each synced")),
	}},
	{"Throughput over STOMP", []measure{
		of("pipelined", everyone, pipelined.flowing, rate("Pipelined: 4 queues, 256 in flight a producer").lead(5)),
		of("sixteen", everyone, sixteen.flowing,
			rate("16 producers, 1 in flight each, 4 consumers").lead(2), p99("16 producers: p99 of the confirm").lead(2)),
		of("lone", everyone, lone.flowing, rate("1 producer, 1 in flight, no consumer").lead(2)),
		of("lone-pair", everyone, lonePair.flowing, rate("1 producer, 1 in flight, 1 consumer").lead(1)),
	}},
	{"Other protocols", []measure{
		of("native-pipelined", tunedPeers, pipelined.over(native).flowing, rate("OpenWire, or AMQP 0-9-1 on RabbitMQ: pipelined")),
		of("native-sixteen", tunedPeers, sixteen.over(native).flowing, rate("OpenWire, or AMQP 0-9-1: 16 producers")),
		of("amqp-pipelined", alone, pipelined.over(amqp).flowing, rate("AMQP 1.0: pipelined")),
		of("amqp-sixteen", alone, sixteen.over(amqp).flowing, rate("AMQP 1.0: 16 producers")),
		of("tls", oneOfEach, pipelined.over(stompTLS).flowing, rate("STOMP in TLS: pipelined")),
		of("java-plain", withActiveMQ, java(4, 1, true), rate("Java JMS client, 4 producers and 4 consumers").lead(2)),
		of("java-stored", withActiveMQ, java(4, 1, false), rate("Java JMS client, 4 producers and no consumer")),
		of("java-transacted", withActiveMQ, java(4, 100, true), rate("Java JMS client, 100 to a transaction").lead(2)),
	}},
	{"Starts and failures", []measure{
		of("start", []contender{mqbroker, activemq, activemqTuned, rabbitmqClassic}, start,
			took("Process start to first confirm").lead(50), memory("Idle memory").lead(10)),
		of("failover", withActiveMQ, withBacklog(0, failOver), pause("Pause after SIGKILL of the master").lead(10)),
		of("million", withTuned, withBacklog(1_000_000, failOver, crashAndRestart),
			pause("The same with 1 million waiting").lead(10), took("Cold restart with 1 million waiting").within(2000)),
		of("ten-million", alone, withBacklog(10_000_000, crashAndRestart),
			memory("Peak memory with 10 million waiting").within(1024), took("Cold restart with 10 million waiting")).onlyOnce(),
	}},
	{"Links, jobs and the bridge", []measure{
		of("forwarding", withTuned, pipelined.forwarded, rate("Forwarding between two brokers, pipelined").lead(3)),
		of("jobs", withTuned, fallingDue{messages: 100_000, header: scheduled}.prepare,
			rate("100,000 jobs falling due together").lead(3)).onceOn(activemqTuned),
		of("jobs-million", alone, fallingDue{messages: 1_000_000, header: scheduled}.prepare, rate("1 million jobs")).onlyOnce(),
		of("jobs-redis", alone, fallingDue{messages: 100_000, header: scheduled, redis: true}.prepare, rate("100,000 jobs, kept in Redis too")),
		of("bridge", alone, oneQueue.bridged, rate("Through the bridge into RabbitMQ")),
	}},
	{"Backlogs", []measure{
		of("backlog", oneOfEach, oneQueue.backlog(50_000), rate("Emptying a queue of 50,000")),
		of("backlog-million", alone, oneQueue.backlog(1_000_000), rate("Emptying a queue of 1 million")).onlyOnce(),
		of("priorities", withTuned, prioritised.backlog(50_000), rate("50,000 of mixed priorities")),
		of("priorities-million", alone, prioritised.backlog(1_000_000), rate("1 million of mixed priorities")).onlyOnce(),
		of("selectors", withTuned, selective(10).backlog(50_000), rate("50,000 shared out by 10 selectors")),
		of("selectors-deep", alone, selective(10).backlog(500_000), rate("500,000 shared out by 10 selectors")).onlyOnce(),
		of("selectors-many", alone, selective(100).backlog(50_000), rate("50,000 shared out by 100 selectors")),
		of("expiry", alone, fallingDue{messages: 50_000, header: expiring, movedTo: "DLQ."}.prepare, rate("50,000 expiring together")),
		of("expiry-deep", alone, fallingDue{messages: 500_000, header: expiring, movedTo: "DLQ."}.prepare, rate("500,000 expiring together")).onlyOnce(),
	}},
	{"Sizes and numbers", []measure{
		of("body-100B", oneOfEach, bodies(100, 256).flowing, rate("Bodies of 100 B, pipelined")),
		of("body-100kB", oneOfEach, bodies(100_000, 16).flowing, rate("Bodies of 100 kB, 16 in flight a producer")),
		of("body-10MB", oneOfEach, bodies(10_000_000, 1).flowing, rate("Bodies of 10 MB, 1 in flight a producer")),
		of("body-10MB-stored", oneOfEach, bodies(10_000_000, 1).unattended().flowing, rate("Bodies of 10 MB, with no consumer")),
		of("transactions-10", withTuned, transacted(10).flowing, rate("Transactions of 10 sends")),
		of("transactions-1000", withTuned, transacted(1000).flowing, rate("Transactions of 1,000 sends")),
		of("topic-10", oneOfEach, fanOut(10, false).flowing, rate("A topic with 10 subscribers")),
		of("topic-100", oneOfEach, fanOut(100, false).flowing, rate("A topic with 100 subscribers")),
		of("durable-10", oneOfEach, fanOut(10, true).flowing, rate("A topic with 10 durable subscribers")),
		of("durable-100", oneOfEach, fanOut(100, true).flowing, rate("A topic with 100 durable subscribers")),
		of("queues-100", oneOfEach, crowd(100).flowing, rate("100 queues, each with a producer and a consumer")),
		of("queues-1000", oneOfEach, crowd(1000).flowing, rate("1,000 queues, each with a producer and a consumer")),
	}},
}

func of(name string, contenders []contender, prepare preparer, figures ...figure) measure {
	return measure{name: name, contenders: contenders, prepare: prepare, figures: figures}
}

// onlyOnce is for a measure at ten times the usual size, which only has to show how cost grows.
func (m measure) onlyOnce() measure { return m.onceOn(m.contenders...) }

func (m measure) onceOn(slow ...contender) measure {
	m.once = slow
	return m
}

func (w workload) over(wire wire) workload {
	w.wire = wire
	return w
}

// unattended leaves no broker the choice of skipping the disk.
func (w workload) unattended() workload {
	w.Consumers = 0
	return w
}

func bodies(bytes, inFlight int) workload {
	w := pipelined
	w.BodyBytes, w.InFlight, w.Prefetch = bytes, inFlight, 4*inFlight
	return w
}

func transacted(batch int) workload {
	w := pipelined
	w.Batch, w.InFlight = batch, 1
	return w
}

func crowd(queues int) workload {
	return workload{Producers: queues, Consumers: queues, spread: queues}
}

// fanOut counts each message once, however many subscribers it goes to.
func fanOut(subscribers int, durable bool) workload {
	w := workload{InFlight: 16, Consumers: subscribers, topic: true}
	if durable {
		w.Narrow = func(s *client.Subscription, consumer int) { s.Durable = fmt.Sprint(s.From.Name, "-", consumer) }
	}
	return w
}

var prioritised = func() workload {
	w := oneQueue
	w.prefix = "priorities"
	w.Dress = func(m *client.Message, id uint64) { m.Priority = new(uint8(id * 7 % 10)) }
	return w
}()

func selective(consumers int) workload {
	w := oneQueue
	w.Consumers = consumers
	w.Dress = func(m *client.Message, id uint64) {
		m.Properties = map[string]string{"shard": strconv.FormatUint(id%uint64(consumers), 10)}
	}
	w.Narrow = func(s *client.Subscription, consumer int) { s.Selector = fmt.Sprintf("shard = '%d'", consumer) }
	return w
}
