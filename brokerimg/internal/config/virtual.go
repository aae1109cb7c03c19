package config

import (
	"errors"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/selector"
	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

var virtualRules = x.All(
	x.Field("useVirtualTopics", "Default `true`. Copies `VirtualTopic.>` to the queues `Consumer.*.VirtualTopic.>`.", x.Bool,
		func(d *draft, on bool) {
			if !on {
				d.Broker.VirtualTopics = nil
			}
		}),
	x.Mark("destinationInterceptors", "Replaces that default virtual topic.", func(d *draft) { d.Broker.VirtualTopics = nil },
		x.Group("virtualDestinationInterceptor", x.Group("virtualDestinations",
			virtualTopicRule, compositeRule("compositeQueue", message.Queue), compositeRule("compositeTopic", message.Topic),
		)).Repeated(),
		x.Refuse[draft](notSupported, "<mirroredQueue>"),
	),
)

var virtualTopicRule = x.Child("virtualTopic", "Copies a topic's messages into each existing queue named prefix + topic + postfix.",
	func(*draft) *broker.VirtualTopic {
		return &broker.VirtualTopic{Topics: message.NewTopic(">"), Prefix: "Consumer.*."}
	},
	func(d *draft, v *broker.VirtualTopic, _ *x.Element) error {
		d.Broker.VirtualTopics = append(d.Broker.VirtualTopics, *v)
		return nil
	},
	x.Field("name", "Default `>`. The topics.", parseDestination(message.Topic),
		func(v *broker.VirtualTopic, topics message.Destination) { v.Topics = topics }),
	x.Field("prefix", "Default `Consumer.*.`", x.Verbatim, func(v *broker.VirtualTopic, text string) { v.Prefix = text }),
	x.Field("postfix", "Default none.", x.Verbatim, func(v *broker.VirtualTopic, text string) { v.Postfix = text }),
	x.Field("selectorAware", "Default `false`. Copies only what a consumer now on the queue would take.", x.Bool,
		func(v *broker.VirtualTopic, on bool) { v.SelectorAware = on }),
	x.Only[broker.VirtualTopic]("true", "setOriginalDestination"),
	x.Only[broker.VirtualTopic]("false", "local", "dropOnResourceLimit", "transactedSend"),
	x.Ignore[broker.VirtualTopic](tuningHint, "concurrentSend"),
).Repeated()

func compositeRule(name string, kind message.Kind) x.Rule[draft] {
	return x.Child(name, "Forwards what is sent to one destination to others.",
		func(*draft) *broker.Composite { return new(broker.Composite) }, addComposite,
		x.Field("name", "The destination that producers send to.", parseDestination(kind),
			func(c *broker.Composite, from message.Destination) { c.From = from }).Required(),
		x.Field("forwardOnly", "Default `true`. With `false`, that destination gets the message too.", x.Bool,
			func(c *broker.Composite, only bool) { c.Keep = !only }),
		x.Field("sendWhenNotMatched", "Default `false`. That destination gets what no selector took.", x.Bool,
			func(c *broker.Composite, on bool) { c.KeepUnmatched = on }),
		x.Ignore[broker.Composite](tuningHint, "concurrentSend copyMessage"),
		x.Group("forwardTo",
			destinationElements("Gets every message.", func(c *broker.Composite, to destinations) error {
				return addForward(c, &forward{to: to}, nil)
			}).Repeated(),
			x.Child("filteredDestination", "Gets the messages that its selector matches.",
				func(*broker.Composite) *forward { return new(forward) }, addForward,
				destinationAttributes("Where they go.", func(f *forward) *destinations { return &f.to }),
				x.Attr("selector", "A JMS selector.", func(f *forward, text string) error {
					parsed, err := selector.Parse(text, selector.Typed)
					f.selector = parsed.String()
					return err
				}).Required(),
			).Repeated(),
		),
	).Repeated()
}

func addComposite(d *draft, c *broker.Composite, _ *x.Element) error {
	if len(c.To) == 0 && !c.Keep && !c.KeepUnmatched {
		return errors.New("forwards to nothing, so it would drop every message")
	}
	d.Broker.Composites = append(d.Broker.Composites, *c)
	return nil
}

type forward struct {
	to       destinations
	selector string
}

func addForward(c *broker.Composite, f *forward, _ *x.Element) error {
	if len(f.to) == 0 {
		return errNoDestination
	}
	for _, to := range f.to {
		c.To = append(c.To, broker.Forward{Destination: to, Selector: f.selector})
	}
	return nil
}
