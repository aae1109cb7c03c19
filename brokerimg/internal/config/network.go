package config

import (
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/keys"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/network"
	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

// link is a networkConnector while it is being read.
type link struct {
	network.Connector
	messageTTL, consumerTTL int
	// secured has the addresses that use TLS, and whether the host name is checked.
	secured       map[string]bool
	equalPriority bool
}

func openLink(*draft) *link {
	return &link{Connector: network.DefaultConnector(), messageTTL: 1, consumerTTL: 1, secured: map[string]bool{}}
}

var networkRules = x.Group("networkConnectors", x.Child("networkConnector", "A link to other mqbrokers: see [networks](networks.md).",
	openLink, addLink,
	x.Attr("uri", "`static:(tcp://a:61616,...)` links to each address, and `masterslave:(...)` to one at a time. "+
		"An `ssl://` address uses TLS, and takes `verifyHostName=false`. Reconnection options are accepted and have no effect.", setLinkAddresses).Required(),
	x.Field("name", "Default `NC`. Must differ between connectors, and be the same on every broker that shares the store.", x.Name,
		func(l *link, name string) { l.Name = name }),
	x.Field("userName", "Logs in at the other broker.", x.Verbatim, func(l *link, user string) { l.User = user }),
	x.Field("password", "Logs in at the other broker.", x.Verbatim, func(l *link, password string) { l.Password = password }),
	x.Field("duplex", "Default `false`. Forwards both ways.", x.Bool, func(l *link, on bool) { l.Duplex = on }),
	x.Field("networkTTL", "Default 1. How many links a message may cross; -1 is the most, 64.", hops,
		func(l *link, n int) { l.messageTTL, l.consumerTTL = n, n }),
	x.Field("messageTTL", ttlDoc, hops, func(l *link, n int) { l.messageTTL = n }),
	x.Field("consumerTTL", ttlDoc, hops, func(l *link, n int) { l.consumerTTL = n }),
	x.Field("staticBridge", "Default `false`. Forwards only the statically included destinations.", x.Bool,
		func(l *link, on bool) { l.StaticOnly = on }),
	x.Field("prefetchSize", "Default 1000. How many messages of one destination may be in transfer.", positive,
		func(l *link, n int) { l.Window = n }),
	x.Field("decreaseNetworkConsumerPriority", "Default `true`. Local consumers are served before the link.", x.Bool,
		func(l *link, on bool) { l.equalPriority = !on }),
	x.Field("consumerPriorityBase", "Default -5. The link's priority among consumers.", x.Int(math.MinInt8, math.MaxInt8),
		func(l *link, n int) { l.Priority = n }),
	linkDestinations("dynamicallyIncludedDestinations", "Only these are forwarded on demand.",
		func(l *link) *[]message.Destination { return &l.Filter.Included }),
	linkDestinations("staticallyIncludedDestinations", "Forwarded whether or not there is demand.",
		func(l *link) *[]message.Destination { return &l.Filter.Static }),
	linkDestinations("excludedDestinations", "Never forwarded.", func(l *link) *[]message.Destination { return &l.Filter.Excluded }),
	x.Only[link]("true", "bridgeTempDestinations"),
	x.Ignore[link]("a link always respects selectors, follows durable subscriptions and delivers once",
		`conduitSubscriptions conduitNetworkQueueSubscriptions suppressDuplicateQueueSubscriptions suppressDuplicateTopicSubscriptions
		checkDuplicateMessagesOnDuplex alwaysSyncSend dynamicOnly syncDurableSubs`),
	x.Ignore[link](tuningHint, "dispatchAsync advisoryPrefetchSize advisoryAckPercentage useCompression gcDestinationViews gcSweepTime"),
	x.Only[link]("false", "useVirtualDestSubs", "advisoryForFailedForward"),
	x.Refuse[link](notSupported, "destinationFilter <durableDestinations>"),
).Repeated())

var networkPolicyRules = x.Group("networkBridgeFilterFactory", x.Group("conditionalNetworkBridgeFilterFactory",
	x.Field("replayWhenNoConsumers", "Default `true`, unlike ActiveMQ. A forwarded message that no consumer here wants moves on to where there is demand.",
		x.Bool, func(p *policy, on bool) { p.Replay = on }),
	x.Ignore[policy](tuningHint, "replayDelay rateLimit rateDuration selectorAware"),
))

const ttlDoc = "Overrides `networkTTL`. The lower of `messageTTL` and `consumerTTL` applies."

func hops(text string) (int, error) {
	n, err := countOrNone(text)
	if n < 0 || n > network.MaxReach {
		n = network.MaxReach
	}
	return n, err
}

func linkDestinations(name, doc string, field func(*link) *[]message.Destination) x.Rule[link] {
	return x.Group(name, destinationElements(doc, func(l *link, named destinations) error {
		*field(l) = append(*field(l), named...)
		return nil
	}).Repeated())
}

func addLink(d *draft, l *link, _ *x.Element) error {
	if slices.ContainsFunc(d.Network, func(other network.Connector) bool { return other.Name == l.Name }) {
		return fmt.Errorf("another networkConnector is named %q; give each a name of its own", l.Name)
	}
	l.Reach = min(l.messageTTL, l.consumerTTL)
	if l.equalPriority {
		l.Priority = 0
	}
	for address, checkName := range l.secured {
		if l.TLS == nil {
			l.TLS = map[string]*tls.Config{}
		}
		host, _, _ := net.SplitHostPort(address)
		l.TLS[address] = keys.Client(host, checkName, d.trusted, d.identity)
	}
	d.Network = append(d.Network, l.Connector)
	return nil
}

// linkURI matches "scheme:(list)?options", in which the slashes and parentheses are optional.
var linkURI = regexp.MustCompile(`(?s)^\s*(static|masterslave|failover):(?://)?(?:\((.*)\)(?:\?[^()]*)?|(.*?))\s*$`)

// setLinkAddresses never quotes the URI, which may hold a password.
func setLinkAddresses(l *link, uri string) error {
	match := linkURI.FindStringSubmatch(uri)
	if match == nil {
		return errors.New("must be static:(tcp://HOST:PORT,...) or masterslave:(tcp://HOST:PORT,...); there is no discovery")
	}
	l.OneOf = match[1] != "static"
	list := match[2] + match[3]
	if strings.Count(list, "failover:") == 1 && linkURI.MatchString(list) { // the long way to write masterslave
		return setLinkAddresses(l, list)
	}
	for item := range strings.SplitSeq(list, ",") {
		if err := l.addAddress(strings.TrimSpace(item)); err != nil {
			return err
		}
	}
	return nil
}

func (l *link) addAddress(uri string) error {
	address, err := url.Parse(uri)
	if err != nil || address.Hostname() == "" || address.Port() == "" || address.User != nil {
		return errors.New("each address must be tcp://HOST:PORT or ssl://HOST:PORT; credentials go in userName and password")
	}
	scheme, secure := cutTLS(address.Scheme)
	if scheme != "tcp" && scheme != "nio" {
		return fmt.Errorf("a link needs the other broker's tcp:// or ssl:// connector, not %s://", address.Scheme)
	}
	hostPort := net.JoinHostPort(address.Hostname(), address.Port())
	if !slices.Contains(l.Addresses, hostPort) {
		l.Addresses = append(l.Addresses, hostPort)
	}
	if secure {
		options := address.Query()
		l.secured[hostPort] = options.Get("verifyHostName") != "false" && options.Get("socket.verifyHostName") != "false"
	}
	return nil
}
