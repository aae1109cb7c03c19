package selector

import (
	"cmp"
	"sync/atomic"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// headers are the identifiers that name a field of the message. The rest of ActiveMQ's, such as
// JMSActiveMQBrokerInTime, have no field, and are looked up as properties.
var headers = map[string]evaluator{
	"JMSMessageID":      func(s subject) message.Value { return optional(s.ID) },
	"JMSCorrelationID":  func(s subject) message.Value { return optional(s.CorrelationID) },
	"JMSType":           func(s subject) message.Value { return optional(s.Type) },
	"JMSXUserID":        func(s subject) message.Value { return optional(s.UserID) },
	"JMSXGroupID":       func(s subject) message.Value { return optional(s.GroupID) },
	"JMSXGroupSeq":      func(s subject) message.Value { return message.Int(s.GroupSequence) },
	"JMSPriority":       func(s subject) message.Value { return message.Int(int32(s.Priority)) },
	"JMSTimestamp":      func(s subject) message.Value { return message.Long(s.Timestamp) },
	"JMSExpiration":     func(s subject) message.Value { return message.Long(s.Expiration) },
	"JMSRedelivered":    func(s subject) message.Value { return message.Bool(s.redeliveries > 0) },
	"JMSXDeliveryCount": func(s subject) message.Value { return message.Long(int64(s.redeliveries) + 1) },
	"JMSDeliveryMode": func(s subject) message.Value {
		if s.Persistent {
			return message.String("PERSISTENT")
		}
		return message.String("NON_PERSISTENT")
	},
}

func identifier(name string) evaluator {
	switch name {
	case "JMSDestination":
		return address(func(s subject) message.Destination { return cmp.Or(s.OriginalDestination, s.Destination) })
	case "JMSReplyTo":
		return address(func(s subject) message.Destination { return s.ReplyTo })
	}
	if header, ok := headers[name]; ok {
		return header
	}
	return func(s subject) message.Value { return s.Property(name) }
}

func optional(text string) message.Value {
	if text == "" {
		return unknown
	}
	return message.String(text)
}

// address spells a destination as "queue://name". It remembers the last, which is usually the next.
func address(field func(subject) message.Destination) evaluator {
	type spelling struct {
		destination message.Destination
		value       message.Value
	}
	var last atomic.Pointer[spelling]
	return func(s subject) message.Value {
		d := field(s)
		if d.IsZero() {
			return unknown
		}
		known := last.Load()
		if known == nil || known.destination != d {
			known = &spelling{d, message.String(d.String())}
			last.Store(known)
		}
		return known.value
	}
}
