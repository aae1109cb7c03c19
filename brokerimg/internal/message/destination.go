package message

import (
	"fmt"
	"strings"
)

// Kind says how a destination distributes messages. The values are stored in the journal.
type Kind uint8

// The kinds of destination.
const (
	Queue Kind = iota
	Topic
	TempQueue
	TempTopic
)

var schemes = [...]string{Queue: "queue://", Topic: "topic://", TempQueue: "temp-queue://", TempTopic: "temp-topic://"}

// IsTopic reports whether every subscriber gets its own copy.
func (k Kind) IsTopic() bool { return k == Topic || k == TempTopic }

// IsTemporary reports whether the destination dies with the connection that made it.
func (k Kind) IsTemporary() bool { return k == TempQueue || k == TempTopic }

// MaxNameBytes bounds a destination's name, all parts of a composite together, and any other name that
// a client has the broker remember.
const MaxNameBytes = 4096

// Destination names a queue or topic. The name may be a pattern ("orders.*", "orders.>") or a
// composite ("a,b,topic://c"). The zero value means none.
type Destination struct {
	Kind Kind
	Name string
}

// NewQueue returns the queue with the given name.
func NewQueue(name string) Destination { return Destination{Queue, name} }

// NewTopic returns the topic with the given name.
func NewTopic(name string) Destination { return Destination{Topic, name} }

// ParseDestination reads the form that String writes. A name with no scheme gets the given kind.
func ParseDestination(address string, otherwise Kind) Destination {
	for kind, scheme := range schemes {
		if name, ok := strings.CutPrefix(address, scheme); ok {
			return Destination{Kind(kind), name}
		}
	}
	return Destination{otherwise, address}
}

// String returns the form that ActiveMQ uses in addresses and errors, such as "queue://orders".
func (d Destination) String() string { return schemes[d.Kind] + d.Name }

// IsZero reports whether d names nothing.
func (d Destination) IsZero() bool { return d.Name == "" }

// Parts splits a composite destination, dropping repeats. Any other is its own single part.
func (d Destination) Parts() ([]Destination, error) {
	if len(d.Name) > MaxNameBytes {
		return nil, fmt.Errorf("destination name is longer than %d bytes", MaxNameBytes)
	}
	var parts []Destination
	seen := map[Destination]bool{}
	for name := range strings.SplitSeq(d.Name, ",") {
		part := ParseDestination(strings.TrimSpace(name), d.Kind)
		if part.IsZero() {
			return nil, fmt.Errorf("destination %q has an empty name", d)
		}
		if ParseDestination(strings.TrimSpace(part.Name), part.Kind) != part {
			// Or the name that a right is checked on would not be the one that a message goes to.
			return nil, fmt.Errorf("destination %q has a space or a second scheme after a scheme", d)
		}
		if !seen[part] {
			seen[part] = true
			parts = append(parts, part)
		}
	}
	return parts, nil
}

// IsPattern reports whether the name has a wildcard segment.
func (d Destination) IsPattern() bool {
	for segment := range strings.SplitSeq(d.Name, ".") {
		if segment == "*" || segment == ">" {
			return true
		}
	}
	return false
}

// Matches reports whether the pattern d covers other. "*" stands for one segment, and ">" for
// whatever remains, even nothing.
func (d Destination) Matches(other Destination) bool {
	if d.Kind != other.Kind {
		return false
	}
	name, more := other.Name, true
	for want := range strings.SplitSeq(d.Name, ".") {
		if want == ">" {
			return true
		}
		if !more {
			return false
		}
		var segment string
		segment, name, more = strings.Cut(name, ".")
		if want != "*" && want != segment {
			return false
		}
	}
	return !more
}

// CompareSpecificity orders two patterns that match the same name: positive if a is the more
// specific. At the first segment where they differ, a literal beats "*", which beats ">".
func CompareSpecificity(a, b Destination) int {
	rank := func(segments []string, i int) int {
		switch {
		case i < len(segments) && segments[i] == ">":
			return 0
		case i < len(segments) && segments[i] == "*":
			return 1
		}
		return 2
	}
	left, right := strings.Split(a.Name, "."), strings.Split(b.Name, ".")
	for i := range max(len(left), len(right)) {
		if order := rank(left, i) - rank(right, i); order != 0 {
			return order
		}
	}
	return 0
}
