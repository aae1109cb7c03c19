package bridge

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
	"github.com/mqchaos/mqchaos/internal/openwire"
	"github.com/mqchaos/mqchaos/internal/rabbit"
)

const (
	rootElement     = "config"
	defaultPrefetch = 256
	// likePeriod is the initial delay of a schedule that gives none.
	likePeriod = -1
)

// Config is all that a bridge file says.
type Config struct {
	Findings x.Findings

	rabbit  *rabbitServer // nil if nothing is published
	brokers []*brokerServer
}

type rabbitServer struct {
	server
	virtualHost string
}

type brokerServer struct {
	server
	clientID string
	sources  []*source
}

// A source is a queue or topic, with its consumers in the order of the file.
type source struct {
	destination openwire.Destination
	prefetch    int
	consumers   []consumer
}

func (s *source) String() string {
	if s.destination.Kind == openwire.Topic {
		return "topic://" + s.destination.Name
	}
	return "queue://" + s.destination.Name
}

// A consumer is an *outlet or a meter.
type consumer interface{ publishes() bool }

// IsConfig reports whether a file is a bridge's rather than a broker's.
func IsConfig(path string) bool {
	root := x.Open(path).Root
	return root != nil && root.Name == rootElement
}

// Load reads a bridge file. Env gives placeholders their values. The error holds every refusal, one to
// a line; the Config is never nil, but with an error it holds only Findings.
func Load(path string, env func(string) (string, bool)) (*Config, error) {
	document := x.Open(path)
	document.Lookup = func(name string) (string, error) {
		if value, ok := env(name); ok {
			return value, nil
		}
		return "", fmt.Errorf("%w in the environment", x.ErrUndefined)
	}
	var c Config
	x.Read(document, table, &c)
	c.Findings = document.Findings()
	if err := c.Findings.Err(); err != nil {
		return &Config{Findings: c.Findings}, err
	}
	return &c, nil
}

var table = x.All(
	x.Child(rootElement, "", func(c *Config) *Config { return c }, finishConfig, rabbitRule, brokerRule),
	x.Refuse[Config]("this is a broker's configuration; a bridge's begins with <config>", "<beans> <broker>"),
)

var errDisabled = x.Skip("disabled")

func finishConfig(c, _ *Config, _ *x.Element) error {
	if len(c.brokers) == 0 {
		return errors.New("has no <activemq> that is enabled, so there is nothing to read")
	}
	for _, broker := range c.brokers {
		for _, s := range broker.sources {
			if c.rabbit == nil && slices.ContainsFunc(s.consumers, consumer.publishes) {
				return fmt.Errorf("has no <rabbitmq> that is enabled, but %s publishes to one", s)
			}
		}
	}
	return nil
}

var rabbitRule = x.Child("rabbitmq", "", func(*Config) *rabbitServer { return new(rabbitServer) },
	func(c *Config, r *rabbitServer, _ *x.Element) error {
		switch {
		case r.disabled:
			return errDisabled
		case c.rabbit != nil:
			return errors.New("only one may be enabled; list a cluster's nodes in one hostname, with commas")
		case r.user == "":
			return errors.New("needs <credentials>")
		}
		c.rabbit = r
		return r.finish(5672, 5671)
	},
	serverRules(func(r *rabbitServer) *server { return &r.server }),
	x.Field("vhost", "", amqpName, func(r *rabbitServer, name string) { r.virtualHost = name }),
).Repeated()

var brokerRule = x.Child("activemq", "", func(*Config) *brokerServer { return new(brokerServer) },
	func(c *Config, b *brokerServer, _ *x.Element) error {
		switch {
		case b.disabled:
			return errDisabled
		case len(b.sources) == 0:
			return errors.New("needs a <queue> or a <topic>")
		}
		c.brokers = append(c.brokers, b)
		return b.finish(61616, 61617)
	},
	serverRules(func(b *brokerServer) *server { return &b.server }),
	x.Field("clientId", "", x.Name, func(b *brokerServer, id string) { b.clientID = id }),
	sourceRule("queue", openwire.Queue),
	sourceRule("topic", openwire.Topic),
).Repeated()

// sourceDraft is a source while it is being read. Rules apply in the order of the table, so consumers
// are kept by their elements until the file's order can be restored.
type sourceDraft struct {
	source
	byElement map[*x.Element]consumer
}

func sourceRule(name string, kind openwire.DestinationKind) x.Rule[brokerServer] {
	open := func(*brokerServer) *sourceDraft {
		return &sourceDraft{source{destination: openwire.Destination{Kind: kind}, prefetch: defaultPrefetch}, map[*x.Element]consumer{}}
	}
	return x.Child(name, "", open, finishSource,
		x.Field(name, "", x.Name, func(s *sourceDraft, name string) { s.destination.Name = name }).Required(),
		x.Field("prefetch", "", x.Int(1, math.MaxInt16), func(s *sourceDraft, n int) { s.prefetch = n }),
		consumerRule("bridge", func() *outlet { return &outlet{route: rabbit.Route{Exchange: "amq.topic", Mandatory: true}} },
			x.Field("routingKey", "", amqpName, func(o *outlet, key string) { o.route.Key = key }).Required(),
			x.Field("exchange", "", amqpName, func(o *outlet, name string) { o.route.Exchange = name }),
			x.Field("gzip", "", x.Bool, func(o *outlet, on bool) { o.gzip = on })),
		consumerRule("graphite", func() *graphite { return &graphite{exchange: "graphite", rate: every(10 * time.Second)} },
			x.Field("metric", "", metricName, func(g *graphite, name string) { g.metric = name }).Required(),
			x.Field("exchange", "", amqpName, func(g *graphite, name string) { g.exchange = name }),
			x.Field("metricNameInBody", "", x.Bool, func(g *graphite, on bool) { g.nameInBody = on }),
			scheduleRules(func(g *graphite) *rate { return g.rate })),
		consumerRule("log", func() *rateLog { return &rateLog{min: 1, rate: every(time.Minute)} },
			x.Field("label", "", x.Name, func(l *rateLog, label string) { l.label = label }).Required(),
			x.Field("min", "", x.Int(0, math.MaxInt32), func(l *rateLog, n int) { l.min = int64(n) }),
			scheduleRules(func(l *rateLog) *rate { return l.rate })),
		consumerRule("exitAfterNoMessages", func() *idleExit { return &idleExit{active: make(chan struct{}, 1)} },
			x.Field("idleTTL", "", duration(0, time.Minute), func(e *idleExit, d time.Duration) { e.limit = d })),
	).Repeated()
}

func consumerRule[C any, P interface {
	*C
	consumer
}](name string, defaults func() P, rules ...x.Rule[C]) x.Rule[sourceDraft] {
	return x.Child(name, "", func(*sourceDraft) *C { return defaults() }, func(s *sourceDraft, c *C, e *x.Element) error {
		s.byElement[e] = P(c)
		return nil
	}, rules...).Repeated()
}

func scheduleRules[T any](of func(*T) *rate) x.Rule[T] {
	return x.All(
		x.Field("period", "", duration(1, time.Second), func(t *T, d time.Duration) { of(t).period = d }),
		x.Field("initialDelay", "", duration(0, time.Second), func(t *T, d time.Duration) { of(t).initialDelay = d }),
	)
}

func finishSource(b *brokerServer, s *sourceDraft, e *x.Element) error {
	for _, child := range e.Children {
		s.consumers = append(s.consumers, s.byElement[child])
	}
	durable := s.destination.Kind == openwire.Topic
	switch {
	case !slices.ContainsFunc(s.consumers, producesOutput):
		return errors.New("needs a <bridge>, <graphite> or <log>: its messages would be thrown away")
	case durable && b.clientID == "" && b.user == "":
		return errors.New("its durable subscription needs a clientId or <credentials> on <activemq>")
	case durable && slices.ContainsFunc(b.sources, func(other *source) bool { return other.destination == s.destination }):
		return errors.New("names the same topic as another, and the two would share one subscription")
	}
	b.sources = append(b.sources, &s.source)
	return nil
}

// producesOutput reports whether a consumer forwards or reports the messages that it acknowledges.
func producesOutput(c consumer) bool {
	_, isIdleExit := c.(*idleExit)
	return !isIdleExit
}

// duration returns a parser of whole numbers of a unit.
func duration(least int, unit time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		n, err := x.Int(least, math.MaxUint16)(text)
		return time.Duration(n) * unit, err
	}
}

// amqpName may be empty, as the default exchange's is.
func amqpName(text string) (string, error) {
	if len(text) > rabbit.MaxNameBytes {
		return "", fmt.Errorf("is longer than %d bytes", rabbit.MaxNameBytes)
	}
	return text, nil
}

func metricName(text string) (string, error) {
	name, err := x.Name(text)
	if err != nil {
		return "", err
	}
	if strings.ContainsFunc(name, unicode.IsSpace) {
		return "", errors.New("has white space in it, which ends a name for Graphite")
	}
	return amqpName(name)
}
