package event

import (
	"slices"
	"time"
)

const (
	// Version is that of the file format. Each version only adds kinds and
	// optional fields, so one reader serves all of them.
	Version = 2

	magic        = "mqchaos-history"
	maxLineBytes = 64 << 10
)

// A layout lists the fields of one kind. The writer and the reader share it.
type layout struct {
	name     string
	fields   []field
	required int // this many of the first fields must be present
}

func kind(name string, required ...field) layout {
	return layout{name: name, fields: required, required: len(required)}
}

func (l layout) optional(fields ...field) layout {
	l.fields = slices.Concat(l.fields, fields)
	return l
}

var (
	connField         = number("conn", func(e *Event) *uint64 { return &e.Conn })
	msgField          = number("msg", func(e *Event) *uint64 { return &e.Msg })
	txField           = number("tx", func(e *Event) *uint64 { return &e.Tx })
	idField           = number("id", func(e *Event) *uint64 { return &e.ID })
	sumField          = number("sum", func(e *Event) *uint32 { return &e.Sum })
	streamField       = text("stream", func(e *Event) *string { return &e.Stream })
	nodeField         = text("node", func(e *Event) *string { return &e.Node })
	nodesField        = list("node", func(e *Event) *[]string { return &e.Nodes })
	detailField       = text("detail", func(e *Event) *string { return &e.Detail })
	subscriptionField = text("subscription", func(e *Event) *string { return &e.Subscription })
)

var layouts = [...]layout{
	Start: kind("start", text("wall", func(e *Event) *string { return &e.Wall })),
	Stream: kind("stream", streamField).optional(
		text("send-to", func(e *Event) *string { return &e.SendTo }),
		text("receive-from", func(e *Event) *string { return &e.ReceiveFrom }),
		flag("fanout", func(e *Event) *bool { return &e.Fanout }),
		flag("probe", func(e *Event) *bool { return &e.Probe }),
		flag("service", func(e *Event) *bool { return &e.Service })),
	Exclusive: kind("exclusive", nodesField),
	Cluster:   kind("cluster", nodesField),

	Connect: kind("connect", connField, streamField,
		text("client", func(e *Event) *string { return &e.Client }),
		text("role", func(e *Event) *Role { return &e.Role }, Producer, Consumer),
		nodeField).optional(
		subscriptionField,
		flag("durable", func(e *Event) *bool { return &e.Durable }),
		list("accept", func(e *Event) *[]string { return &e.Accepts }),
		number("prefetch", func(e *Event) *uint32 { return &e.Prefetch }),
		flag("store", func(e *Event) *bool { return &e.Store })),
	Subscribed: kind("subscribed", connField),
	Close:      kind("close", connField).optional(detailField),

	Send: kind("send", connField, msgField).optional(sumField, txField, streamField,
		flag("non-persistent", func(e *Event) *bool { return &e.NonPersistent }),
		number("priority", func(e *Event) *uint8 { return &e.Priority }),
		text("key", func(e *Event) *string { return &e.Key }),
		number("ttl", func(e *Event) *time.Duration { return &e.TTL }),
		number("delay", func(e *Event) *time.Duration { return &e.Delay }),
		number("period", func(e *Event) *time.Duration { return &e.Period }),
		number("repeat", func(e *Event) *uint32 { return &e.Repeat })),
	Confirmed: kind("confirmed", connField, msgField),
	Refused:   kind("refused", connField, msgField).optional(detailField),
	Unknown:   kind("unknown", connField, msgField).optional(detailField),

	Deliver: kind("deliver", connField, msgField).optional(sumField, streamField,
		flag("redelivered", func(e *Event) *bool { return &e.Redelivered })),
	Foreign: kind("foreign", connField).optional(detailField),
	Ack:     kind("ack", connField, msgField).optional(txField),
	Acked:   kind("acked", connField, msgField),

	Commit:     kind("commit", connField, txField),
	Committed:  kind("committed", connField, txField),
	RolledBack: kind("rolled-back", connField, txField),

	Expired:      kind("expired", streamField, msgField).optional(subscriptionField),
	DeadLettered: kind("dead-lettered", streamField, msgField).optional(subscriptionField),
	Found:        kind("found", streamField, msgField, nodeField),

	Fault: kind("fault", idField,
		text("kind", func(e *Event) *string { return &e.Fault })).optional(nodesField),
	Effect:   kind("effect", idField),
	NoEffect: kind("no-effect", idField).optional(detailField),
	Heal:     kind("heal", idField),

	Unprocessed: kind("unprocessed", streamField, nodeField,
		number("count", func(e *Event) *uint32 { return &e.Count })),
	Unavailable:   kind("unavailable", streamField).optional(nodesField, detailField),
	RestartFailed: kind("restart-failed", nodeField).optional(detailField),

	Period: kind("period", idField,
		text("reason", func(e *Event) *Reason { return &e.Reason }, AllDown, Blocked, Idle, Held)).optional(streamField),
	PeriodEnd: kind("period-end", idField),

	Drain: kind("drain", streamField),
	Drained: kind("drained", streamField,
		number("quiet", func(e *Event) *time.Duration { return &e.Quiet })),
	DrainFailed: kind("drain-failed", streamField).optional(detailField),

	kindEnd: kind("end", number("events", func(e *Event) *uint64 { return &e.events })),
}

var kindsByName = func() map[string]Kind {
	kinds := make(map[string]Kind, len(layouts))
	for k := Start; k <= kindEnd; k++ {
		kinds[k.String()] = k
	}
	return kinds
}()
