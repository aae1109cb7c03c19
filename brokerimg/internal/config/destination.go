package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

type destinations = []message.Destination

// everything is what a defaultEntry covers.
var everything = destinations{
	{Kind: message.Queue, Name: ">"}, {Kind: message.Topic, Name: ">"},
	{Kind: message.TempQueue, Name: ">"}, {Kind: message.TempTopic, Name: ">"},
}

var errNoDestination = errors.New("needs a queue or topic")

var destinationsRule = x.Group("destinations", destinationElements("Exists from the start.", func(d *draft, named destinations) error {
	if slices.ContainsFunc(named, message.Destination.IsPattern) {
		return errors.New("a destination cannot be created with a wildcard in its name")
	}
	d.Broker.Destinations = append(d.Broker.Destinations, named...)
	return nil
}).Repeated())

// parseDestinations reads a name, a pattern or a comma-separated list of them.
func parseDestinations(kind message.Kind, text string) (destinations, error) {
	if strings.Contains(text, "?") {
		return nil, errors.New("options after a destination's name are not supported")
	}
	return message.Destination{Kind: kind, Name: text}.Parts()
}

func parseDestination(kind message.Kind) func(string) (message.Destination, error) {
	return func(text string) (message.Destination, error) {
		named, err := parseDestinations(kind, text)
		if err != nil {
			return message.Destination{}, err
		}
		if len(named) > 1 || named[0].Kind != kind {
			return message.Destination{}, fmt.Errorf("must be one name, with no scheme but %s", message.Destination{Kind: kind})
		}
		return named[0], nil
	}
}

// destinationAttribute is an attribute that fills in a field which no other attribute has.
func destinationAttribute[T any](name, doc string, kind message.Kind, field func(*T) *destinations) x.Rule[T] {
	return x.Attr(name, doc, func(target *T, text string) (err error) {
		if len(*field(target)) > 0 {
			return errors.New("the element already names a destination")
		}
		*field(target), err = parseDestinations(kind, text)
		return err
	})
}

// destinationAttributes honours queue="..." and topic="...".
func destinationAttributes[T any](doc string, field func(*T) *destinations) x.Rule[T] {
	return x.All(destinationAttribute("queue", doc, message.Queue, field), destinationAttribute("topic", doc, message.Topic, field))
}

// patternAttributes honours the attributes by which an entry of a map says what it covers.
func patternAttributes[T any](field func(*T) *destinations) x.Rule[T] {
	temporary := func(name string, kind message.Kind) x.Rule[T] {
		return x.Field(name, "With `true`, covers temporary destinations of that kind.", x.Bool, func(target *T, on bool) {
			if on {
				*field(target) = append(*field(target), everything[kind])
			}
		})
	}
	return x.All(
		destinationAttributes("What the entry covers: names or patterns, separated by commas.", field),
		temporary("tempQueue", message.TempQueue), temporary("tempTopic", message.TempTopic),
	)
}

// destinationElements honours <queue physicalName="..."/> and <topic physicalName="..."/>.
func destinationElements[T any](doc string, add func(*T, destinations) error) x.Rule[T] {
	const nameDoc = "The destination's name."
	self := func(named *destinations) *destinations { return named }
	done := func(parent *T, named *destinations, _ *x.Element) error {
		if len(*named) == 0 {
			return errors.New("needs a physicalName")
		}
		return add(parent, *named)
	}
	element := func(name string, kind message.Kind) x.Rule[T] {
		return x.Child(name, doc, func(*T) *destinations { return new(destinations) }, done,
			destinationAttribute("physicalName", nameDoc, kind, self),
			x.Attr("name", "Stands in for a missing `physicalName`.", func(named *destinations, text string) (err error) {
				if len(*named) == 0 {
					*named, err = parseDestinations(kind, text)
				}
				return err
			}))
	}
	return x.All(element("queue", message.Queue), element("topic", message.Topic))
}

// entryMap honours the two ways in which a policy map holds entries: as its defaultEntry, which
// covers everything, and in a list. The default comes first, so that an entry for ">" wins over it.
func entryMap[E any](list, entry string, open func(*draft) *E, covers func(*E) *destinations, add func(*draft, *E, message.Destination), rules ...x.Rule[E]) x.Rule[draft] {
	inner := x.All(patternAttributes(covers), x.All(rules...))
	element := func(doc string, patterns func(*E) destinations) x.Rule[draft] {
		return x.Child(entry, doc, open, func(d *draft, e *E, _ *x.Element) error {
			if len(patterns(e)) == 0 {
				return errNoDestination
			}
			for _, pattern := range patterns(e) {
				add(d, e, pattern)
			}
			return nil
		}, inner)
	}
	return x.All(
		x.Group("defaultEntry", element("Applies where no other entry does.", func(*E) destinations { return everything })),
		x.Group(list, element("One entry applies to a destination: the most specific, and of equals the last. Entries are not merged.",
			func(e *E) destinations { return *covers(e) }).Repeated()),
	)
}
