package report

import (
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/event"
)

type conn struct {
	flow         *flow
	client, node string
	role         event.Role
	// The node was seen to serve from the first confirm or delivery to the last.
	served            bool
	firstAt, latestAt time.Duration
	broke             line

	guests       map[uint64]*flow // the messages that belong to another stream
	transactions map[uint64]*transaction
}

type transaction struct {
	sends       map[*flow]int
	lives       []*life
	committedAt time.Duration // when the commit was asked for
}

func (d *digest) connect(e *event.Event) {
	f := d.flowByName[e.Stream]
	if f == nil {
		return
	}
	c := &conn{
		flow: f, client: e.Client, node: e.Node, role: e.Role,
		guests: map[uint64]*flow{}, transactions: map[uint64]*transaction{},
	}
	d.conns[e.Conn] = c
	d.milestones = append(d.milestones, line{At: e.At, Who: c.name(), Text: "connected to " + c.node})
	d.felt(c).connected(e.At, c.node)
}

func (c *conn) name() string {
	if c.flow.probe {
		return "probe"
	}
	return string(c.role) + " " + c.client
}

func (d *digest) follow(c *conn, e *event.Event) {
	switch e.Kind {
	case event.Subscribed, event.Foreign, event.Close:
		d.followConnection(c, e)
	case event.Commit, event.Committed, event.RolledBack:
		c.followTransaction(e)
	default:
		d.followMessage(c, e)
	}
}

func (d *digest) followConnection(c *conn, e *event.Event) {
	switch {
	case e.Kind == event.Foreign && len(d.milestones) < maxMilestones:
		d.milestones = append(d.milestones, line{At: e.At, Who: c.name(), Text: "received a message with no id: " + e.Detail, Tone: "bad"})
	case e.Kind == event.Close && e.Detail != "":
		c.broke = line{At: e.At, Who: c.name(), Text: "lost its connection to " + c.node + ": " + e.Detail, Tone: "warn"}
		d.milestones = append(d.milestones, c.broke)
		d.felt(c).disconnected(e.At, e.Detail)
	}
}

// maxMilestones stops a flood of strangers' messages from filling the memory.
const maxMilestones = 100_000

func (d *digest) followMessage(c *conn, e *event.Event) {
	f := d.flowOf(c, e)
	life := d.lives[messageKey{f.name, e.Msg}]
	life.note(e, c)
	if e.Tx != 0 {
		c.transaction(e.Tx).include(e, f, life)
		return
	}
	switch e.Kind {
	case event.Send:
		if _, retry := f.waiting[e.Msg]; !retry {
			f.waiting[e.Msg] = e.At
		}
	case event.Confirmed:
		if sentAt, ok := f.waiting[e.Msg]; ok {
			c.confirm(f, 1, sentAt, e.At)
			delete(f.waiting, e.Msg)
		}
	case event.Refused:
		delete(f.waiting, e.Msg)
		d.felt(c).refused++
	case event.Unknown:
		d.felt(c).unknown++
	case event.Deliver:
		c.serve(e.At)
		f.series.at(e.At).delivered++
		if e.Redelivered {
			d.felt(c).redelivered++
		}
	}
}

// flowOf remembers a message of another stream, since only its send or delivery names that.
func (d *digest) flowOf(c *conn, e *event.Event) *flow {
	if e.Kind == event.Send || e.Kind == event.Deliver {
		delete(c.guests, e.Msg)
		if named := d.flowByName[e.Stream]; named != nil && named != c.flow {
			c.guests[e.Msg] = named
		}
	}
	if guest := c.guests[e.Msg]; guest != nil {
		return guest
	}
	return c.flow
}

func (c *conn) confirm(f *flow, messages int, askedAt, now time.Duration) {
	c.serve(now)
	b := f.series.at(now)
	b.confirmed += messages
	b.latency.observe(now - askedAt)
}

func (c *conn) serve(now time.Duration) {
	if !c.served {
		c.served, c.firstAt = true, now
	}
	c.latestAt = now
}

func (c *conn) transaction(id uint64) *transaction {
	if c.transactions[id] == nil {
		c.transactions[id] = &transaction{sends: map[*flow]int{}}
	}
	return c.transactions[id]
}

func (t *transaction) include(e *event.Event, f *flow, l *life) {
	if e.Kind == event.Send {
		t.sends[f]++
	}
	if l != nil {
		t.lives = append(t.lives, l)
	}
}

func (c *conn) followTransaction(e *event.Event) {
	t := c.transaction(e.Tx)
	for _, l := range t.lives {
		l.note(e, c)
	}
	if e.Kind == event.Commit {
		t.committedAt = e.At
		return
	}
	if e.Kind == event.Committed {
		for f, messages := range t.sends {
			c.confirm(f, messages, t.committedAt, e.At)
		}
	}
	delete(c.transactions, e.Tx)
}
