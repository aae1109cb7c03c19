package drill

import (
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mqchaos/mqchaos/harness/client"
)

const (
	tlsSuffix = "+ssl"
	// hidden stands in for a password wherever a URL is shown or saved.
	hidden  = "***"
	urlForm = "stomp://[user:password@]service:port,service:port/queue/NAME"
)

// A URL names a destination, and the Compose services that serve it:
//
//	stomp://user:password@broker-a:61613,broker-b:61613/queue/orders
//
// It never shows its password, whether it is printed or marshalled.
type URL struct {
	protocol       client.Protocol
	secure         bool
	user, password string
	hosts          []host
	destination    client.Destination
	options        url.Values
}

type host struct {
	service string
	port    int
}

var hostForm = regexp.MustCompile(`^(\w[\w.-]*)(?::([0-9]{1,5}))?$`)

// ParseURL reads a URL. Its errors never quote the password.
func ParseURL(text string) (URL, error) {
	var u URL
	scheme, rest, found := strings.Cut(text, "://")
	if !found || strings.ContainsAny(scheme, ":@") {
		return URL{}, errors.New("a URL has the form " + urlForm)
	}
	if err := u.parseScheme(strings.ToLower(scheme)); err != nil {
		return URL{}, err
	}
	// All up to the last @ is taken for the login, so no part of a password can be mistaken for a host and quoted.
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		var userErr, passwordErr error
		u.user, userErr = url.PathUnescape(user)
		u.password, passwordErr = url.PathUnescape(password)
		if userErr != nil || passwordErr != nil || u.user == "" {
			return URL{}, errors.New("the login must be user:password, with any % written as %25")
		}
		rest = rest[at+1:]
	}
	rest, query, _ := strings.Cut(rest, "?")
	hosts, path, _ := strings.Cut(rest, "/")
	if err := errors.Join(u.parseHosts(hosts), u.parsePath(path), u.parseOptions(query)); err != nil {
		return URL{}, err
	}
	return u, nil
}

func (u *URL) parseScheme(scheme string) error {
	name, secure := strings.CutSuffix(scheme, tlsSuffix)
	var names []string
	for _, protocol := range client.Protocols() {
		if protocol.Name() == name {
			u.protocol, u.secure = protocol, secure
			return nil
		}
		names = append(names, protocol.Name())
	}
	return fmt.Errorf("%w, each with %s for TLS", unknown("scheme", scheme, names), tlsSuffix)
}

func (u *URL) parseHosts(hosts string) error {
	for i, text := range strings.Split(hosts, ",") {
		match := hostForm.FindStringSubmatch(text)
		if match == nil { // Not quoted: it may be a login that lacks its @.
			return fmt.Errorf("host %d must be SERVICE or SERVICE:PORT", i+1)
		}
		h := host{match[1], u.client(nil).Port()}
		if match[2] != "" {
			h.port, _ = strconv.Atoi(match[2]) // It is at most five digits.
		}
		switch {
		case h.port < 1 || h.port > 65535:
			return fmt.Errorf("the port of %s must be from 1 to 65535", h.service)
		case slices.Contains(u.services(), h.service):
			return fmt.Errorf("%s is listed twice", h.service)
		}
		u.hosts = append(u.hosts, h)
	}
	return nil
}

func (u *URL) parsePath(path string) (err error) {
	kind, name, _ := strings.Cut(path, "/")
	u.destination.Kind = client.Kind(kind)
	switch u.destination.Name, err = url.PathUnescape(name); {
	case err != nil || name == "" || u.destination.Kind != client.Queue && u.destination.Kind != client.Topic:
		return errors.New("the path must be /queue/NAME or /topic/NAME, with any @, ? or % in the name written as %40, %3F or %25")
	case u.isRabbit() && u.destination.Kind == client.Topic:
		return errors.New("AMQP 0-9-1 has no topics; write /queue/NAME?exchange=EXCHANGE&routing-key=KEY")
	}
	return nil
}

func (u *URL) parseOptions(query string) (err error) {
	if u.options, err = url.ParseQuery(query); err != nil {
		return errors.New("the options must be ?name=value&name=value")
	}
	applies := map[string]bool{
		"vhost": u.isRabbit(), "exchange": u.isRabbit(), "routing-key": u.isRabbit(), "queue-type": u.isRabbit(),
		"server-name": u.secure,
	}
	for _, name := range slices.Sorted(maps.Keys(u.options)) {
		switch suits, known := applies[name]; {
		case !known:
			return unknown("option", name, slices.Sorted(maps.Keys(applies)))
		case !suits:
			return fmt.Errorf("the option %s does not apply to %s://", name, u.client(nil).Name())
		case len(u.options[name]) > 1:
			return fmt.Errorf("the option %s is given twice", name)
		}
	}
	if u.options.Has("routing-key") && u.options.Get("exchange") == "" {
		return errors.New("a routing key needs an exchange")
	}
	if types := []string{"classic", "quorum"}; u.options.Has("queue-type") && !slices.Contains(types, u.options.Get("queue-type")) {
		return unknown("queue type", u.options.Get("queue-type"), types)
	}
	return nil
}

func (u URL) isRabbit() bool { return u.protocol == client.AMQP091{} }

// client returns the protocol with the URL's options.
func (u URL) client(config *tls.Config) client.Protocol {
	protocol := u.protocol
	if u.isRabbit() {
		protocol = client.AMQP091{
			VirtualHost: u.options.Get("vhost"), Exchange: u.options.Get("exchange"),
			RoutingKey: u.options.Get("routing-key"), QueueType: u.options.Get("queue-type"),
		}
	}
	if !u.secure {
		return protocol
	}
	if config = config.Clone(); config != nil {
		config.ServerName = u.options.Get("server-name")
	}
	return client.TLS{Protocol: protocol, Config: config}
}

func (u URL) services() (names []string) {
	for _, h := range u.hosts {
		names = append(names, h.service)
	}
	return names
}

// IsZero reports whether there is no URL.
func (u URL) IsZero() bool { return u.protocol == nil }

// String gives the URL with *** for its password.
func (u URL) String() string {
	if u.IsZero() {
		return ""
	}
	text := u.client(nil).Name() + "://"
	switch {
	case u.password != "":
		text += url.User(u.user).String() + ":" + hidden + "@"
	case u.user != "":
		text += url.User(u.user).String() + "@"
	}
	var hosts []string
	for _, h := range u.hosts {
		hosts = append(hosts, fmt.Sprintf("%s:%d", h.service, h.port))
	}
	tail := url.URL{Path: u.destination.String(), RawQuery: u.options.Encode()}
	return text + strings.Join(hosts, ",") + strings.ReplaceAll(tail.String(), "@", "%40")
}

// MarshalText is String.
func (u URL) MarshalText() ([]byte, error) { return []byte(u.String()), nil }

// UnmarshalText is [ParseURL].
func (u *URL) UnmarshalText(text []byte) (err error) {
	*u, err = ParseURL(string(text))
	return err
}
