package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

// Connector is a port on which the broker serves clients.
type Connector struct {
	Name     string
	Address  string // host:port
	Protocol Protocol
	Limits   transport.Limits
	TLS      *tls.Config // nil for plain TCP
}

// Protocol is what a connector serves.
type Protocol uint8

// The protocols.
const (
	Auto Protocol = iota // whichever a client's first bytes show
	STOMP
	AMQP
)

func (p Protocol) String() string { return [...]string{Auto: "auto", STOMP: "stomp", AMQP: "amqp"}[p] }

var (
	servedSchemes = map[string]Protocol{
		"tcp": Auto, "nio": Auto, "auto": Auto, "auto+nio": Auto,
		"stomp": STOMP, "stomp+nio": STOMP, "amqp": AMQP, "amqp+nio": AMQP,
	}
	lackedSchemes = strings.Fields("mqtt mqtt+nio mqtt+ssl mqtt+nio+ssl ws wss amqp+ws amqp+wss http https udp vm")
)

var connectorsRule = x.Group("transportConnectors", x.Child("transportConnector", "",
	func(*draft) *Connector { return &Connector{Limits: transport.DefaultLimits()} }, addConnector,
	x.Address("uri", "`SCHEME://HOST:PORT?OPTIONS`. `tcp`, `nio` and `auto` serve every protocol; `stomp` and `amqp` serve one; "+
		"`+nio` changes nothing; `ssl`, or `+ssl` after any of these, adds TLS. MQTT, WebSocket, HTTP, UDP and `vm` connectors are ignored.",
		setAddress, connectorOptions).Required(),
	x.Field("name", "For the log. Default: the address.", x.Verbatim, func(c *Connector, name string) { c.Name = name }),
	x.Only[Connector]("false", "allowLinkStealing"),
	x.Ignore[Connector]("a link always delivers once", "auditNetworkProducers"),
	x.Ignore[Connector]("clients keep the list of brokers in their own URL",
		"updateClusterClients rebalanceClusterClients updateClusterClientsOnRemove updateClusterFilter <publishedAddressPolicy>"),
	x.Ignore[Connector](tuningHint, "enableStatusMonitor disableAsyncDispatch warnOnRemoteClose displayStackTrace"),
	x.Refuse[Connector](notSupported, "discoveryUri maximumConsumersAllowedPerConnection maximumProducersAllowedPerConnection"),
).Repeated())

var connectorOptions = x.All(
	x.Field("maximumConnections", "Default 10000.", positive, func(c *Connector, n int) { c.Limits.MaxConnections = n }),
	x.Attr("wireFormat.maxFrameSize", messageLimitDoc, limitMessages),
	x.Attr("maxFrameSize", messageLimitDoc, limitMessages),
	x.Attr("transport.maxFrameSize", messageLimitDoc, limitMessages),
	x.Attr("wireFormat.maxDataLength", messageLimitDoc, limitMessages),
	x.Attr("transport.connectAttemptTimeout", connectTimeoutDoc, setConnectTimeout),
	x.Attr("wireFormat.connectAttemptTimeout", connectTimeoutDoc, setConnectTimeout),
	x.Attr("transport.defaultHeartBeat", "Default `0,0`. Stands in for the `heart-beat` header of a STOMP client that sends none.", setHeartBeat),
	x.Attr("transport.hbGracePeriodMultiplier", "Default and least 1.5. How many heart-beat intervals a STOMP client may stay silent.", setGrace),
	x.Field("wireFormat.idleTimeout", "Default 30000; 0 is for ever. How long an AMQP client may stay silent.", x.Millis,
		func(c *Connector, timeout time.Duration) { c.Limits.IdleTimeout = timeout }),
	x.Field("wireFormat.maxInactivityDuration", "Default 30000; 0 is for ever. An OpenWire client is dropped after twice this silence, or twice its own lower offer.",
		x.Millis, func(c *Connector, timeout time.Duration) { c.Limits.MaxInactivity = timeout }),
	x.Field("wireFormat.maxAmqpFrameSize", "Default 131072, from 512 to 100 MiB.", x.Int(512, transport.DefaultLimits().MaxMessageBytes),
		func(c *Connector, bytes int) { c.Limits.AMQPFrameBytes = bytes }),
	x.Field("wireFormat.producerCredit", creditDoc, positive, setCredit),
	x.Field("transport.producerCredit", creditDoc, positive, setCredit),
	x.Only[Connector]("true", "wireFormat.maxFrameSizeEnabled"),
	x.Only[Connector]("false", "allowLinkStealing"),
	tlsOptions,
	x.Ignore[Connector]("bodies always follow the JMS mapping, and AMQP to AMQP is unchanged", "transport.transformer wireFormat.transformer"),
	x.Ignore[Connector](tuningHint, `backlog soTimeout soWriteTimeout connectionTimeout socketBufferSize ioBufferSize keepAlive tcpNoDelay
		soLinger closeAsync useQueueForAccept useInactivityMonitor trace daemon dynamicManagement jmxPort minmumWireFormatVersion
		protocolDetectionTimeOut maxConnectionThreadPoolSize transport.soTimeout transport.soWriteTimeout transport.socketBufferSize
		transport.ioBufferSize transport.keepAlive transport.tcpNoDelay transport.soLinger transport.closeAsync transport.trace
		transport.useKeepAlive transport.useInactivityMonitor transport.reuseAddress
		wireFormat.maxInactivityDurationInitalDelay wireFormat.cacheEnabled wireFormat.cacheSize wireFormat.tightEncodingEnabled
		wireFormat.tcpNoDelayEnabled wireFormat.stackTraceEnabled wireFormat.sizePrefixDisabled
		transport.prefetch transport.connectionTimeout transport.daemon transport.threadName transport.dynamicManagement
		transport.startLogging transport.logWriterName transport.diffServ transport.typeOfService transport.keepAliveResponseRequired
		transport.maxInactivityDurationInitalDelay maxInactivityDuration maxInactivityDurationInitalDelay startLogging logWriterName
		useKeepAlive useLocalHost diffServ typeOfService`),
	x.Refuse[Connector](notSupported, "auto.protocols wireFormat.allowNonSaslConnections"),
)

const (
	messageLimitDoc   = "Default and most 100 MiB. The largest message, in bytes."
	connectTimeoutDoc = "Default 10000. How long a client has for its handshake."
	creditDoc         = "Default 1000. How many messages an AMQP sender may have in flight on a link."
)

func addConnector(d *draft, c *Connector, _ *x.Element) error {
	if c.Address == "" { // its scheme is ignored
		return nil
	}
	c.Name = cmp.Or(c.Name, c.Address)
	for _, other := range d.Connectors {
		if other.Address == c.Address && !strings.HasSuffix(c.Address, ":0") {
			return fmt.Errorf("connector %q already listens on %s", other.Name, c.Address)
		}
	}
	d.Connectors = append(d.Connectors, *c)
	return d.secure(c)
}

// setAddress never quotes the URI, which may hold a password.
func setAddress(c *Connector, uri string) error {
	errSyntax := errors.New("must be SCHEME://HOST:PORT, with a port from 0 to 65535 and no user or path")
	scheme, _, found := strings.Cut(strings.ToLower(uri), "://")
	plain, secure := cutTLS(scheme)
	protocol, served := servedSchemes[plain]
	switch {
	case !found:
		return errSyntax
	case slices.Contains(lackedSchemes, scheme):
		return x.Skip(scheme + " connectors are not served")
	case !served:
		known := slices.Concat(slices.Sorted(maps.Keys(servedSchemes)), []string{"ssl", "stomp+ssl", "amqp+ssl"}, lackedSchemes)
		return fmt.Errorf("scheme is %w", x.Unknown(scheme, known))
	}
	parsed, err := url.Parse(uri)
	if err != nil || parsed.User != nil || len(parsed.Path) > 1 || parsed.Fragment != "" {
		return errSyntax
	}
	port, err := strconv.ParseUint(parsed.Port(), 10, 16)
	if err != nil {
		return errSyntax
	}
	// An empty host, as from an empty variable, must not open every interface.
	host := cmp.Or(parsed.Hostname(), "localhost")
	c.Protocol, c.Address = protocol, net.JoinHostPort(host, strconv.FormatUint(port, 10))
	if secure {
		c.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	return nil
}

// cutTLS returns the plain form of a scheme, and whether it was a TLS one.
func cutTLS(scheme string) (plain string, secure bool) {
	if scheme == "ssl" {
		return "tcp", true
	}
	return strings.CutSuffix(scheme, "+ssl")
}

func limitMessages(c *Connector, text string) error {
	bytes, err := x.Int(-1, math.MaxInt)(text)
	if err != nil {
		return err
	}
	if most := transport.DefaultLimits().MaxMessageBytes; bytes <= 0 || bytes > most {
		return x.Skip(fmt.Sprintf("a message is at most %d bytes", most))
	}
	c.Limits.MaxMessageBytes = min(c.Limits.MaxMessageBytes, bytes)
	return nil
}

func setConnectTimeout(c *Connector, text string) error {
	timeout, err := x.Millis(text)
	if err != nil {
		return err
	}
	if timeout == 0 {
		return x.Skip("a handshake always has a deadline")
	}
	c.Limits.ConnectTimeout = timeout
	return nil
}

func setHeartBeat(c *Connector, text string) error {
	sends, receives, _ := strings.Cut(text, ",")
	for i, part := range []string{sends, receives} {
		interval, err := x.Millis(part)
		if err != nil {
			return errors.New("must be two numbers of milliseconds, such as 10000,0")
		}
		c.Limits.DefaultHeartBeat[i] = interval
	}
	return nil
}

func setGrace(c *Connector, text string) error {
	grace, err := x.Float(text)
	if err != nil {
		return err
	}
	if grace < c.Limits.HeartBeatGrace {
		return x.Skip(fmt.Sprintf("the grace is at least %v intervals", c.Limits.HeartBeatGrace))
	}
	const most = 1000 // keeps the product of interval and grace within a Duration
	c.Limits.HeartBeatGrace = min(grace, most)
	return nil
}

func setCredit(c *Connector, credit int) { c.Limits.ProducerCredit = credit }
