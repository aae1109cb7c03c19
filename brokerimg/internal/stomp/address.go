package stomp

import (
	"fmt"
	"strings"
	"sync"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

var (
	prefixes = [...]string{
		message.Queue: "/queue/", message.Topic: "/topic/",
		message.TempQueue: "/remote-temp-queue/", message.TempTopic: "/remote-temp-topic/",
	}
	aliasPrefixes = map[message.Kind]string{message.TempQueue: "/temp-queue/", message.TempTopic: "/temp-topic/"}
)

// addresses translates destination headers. A client names its own temporary destinations by aliases,
// which it creates by mentioning them.
type addresses struct {
	// The reader's. Most producers send to one destination again and again.
	lastAddress     string
	lastDestination message.Destination

	mu          sync.Mutex
	temporaries map[string]message.Destination
	aliases     map[message.Destination]string
}

// parse reads an address, which may be a composite. One with no known prefix names a queue.
func (a *addresses) parse(address string, session *broker.Session) (message.Destination, error) {
	if address == a.lastAddress {
		return a.lastDestination, nil
	}
	// The broker may keep the name for long, and must not keep the whole frame with it.
	address = strings.Clone(address)
	var whole message.Destination
	for i, text := range strings.Split(address, ",") {
		part, err := a.parsePart(strings.TrimSpace(text), session)
		switch {
		case err != nil:
			return message.Destination{}, err
		case i == 0:
			whole = part
		case part.Kind == whole.Kind:
			whole.Name += "," + part.Name
		default:
			whole.Name += "," + part.String()
		}
	}
	a.lastAddress, a.lastDestination = address, whole
	return whole, nil
}

func (a *addresses) parsePart(address string, session *broker.Session) (message.Destination, error) {
	for kind, prefix := range prefixes {
		if name, found := strings.CutPrefix(address, prefix); found {
			return message.Destination{Kind: message.Kind(kind), Name: name}, nil
		}
	}
	for kind, prefix := range aliasPrefixes {
		if strings.HasPrefix(address, prefix) {
			return a.temporary(address, kind, session)
		}
	}
	return message.ParseDestination(address, message.Queue), nil
}

func (a *addresses) temporary(alias string, kind message.Kind, session *broker.Session) (message.Destination, error) {
	if d, found := a.temporaries[alias]; found { // only the reader writes
		return d, nil
	}
	if len(alias) > message.MaxNameBytes {
		return message.Destination{}, fmt.Errorf("destination name is longer than %d bytes", message.MaxNameBytes)
	}
	alias = strings.Clone(alias) // it may be a small part of a composite
	d, err := session.CreateTemporary(kind)
	if err != nil {
		return d, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.temporaries == nil {
		a.temporaries, a.aliases = map[string]message.Destination{}, map[message.Destination]string{}
	}
	a.temporaries[alias], a.aliases[d] = d, alias
	return d, nil
}

// format returns the address by which this client knows d, or nothing for no destination.
func (a *addresses) format(d message.Destination) string {
	if d.IsZero() {
		return ""
	}
	if strings.Contains(d.Name, ",") {
		parts, _ := d.Parts()
		formatted := make([]string, len(parts))
		for i, part := range parts {
			formatted[i] = a.format(part)
		}
		return strings.Join(formatted, ",")
	}
	if d.Kind.IsTemporary() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if alias, found := a.aliases[d]; found {
			return alias
		}
	}
	return prefixes[d.Kind] + d.Name
}

// hasPrefix reports whether the address says what kind of destination it is.
func hasPrefix(address string) bool {
	for kind, prefix := range prefixes {
		alias := aliasPrefixes[message.Kind(kind)]
		if strings.HasPrefix(address, prefix) || (alias != "" && strings.HasPrefix(address, alias)) {
			return true
		}
	}
	return false
}
