package check_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/event"
)

// A simulation is a pair of brokers on one store, and their clients. Every link
// keeps its order but runs at its own pace, so replies are observed late, even
// after the crash of their sender, and a broker is slow to notice a dead client.
type simulation struct {
	rand *rand.Rand
	file bytes.Buffer
	out  *event.Writer
	now  time.Duration

	clients []*client
	links   []*link
	lastID  uint64
	faults  uint64
	healed  bool // the drain has begun

	active, standby string
	queue           []*entry // the store, in order

	defect   check.Class // what the broker will do wrong, once
	injected bool
	victim   uint64
	attempts map[uint64]int
	seen     map[uint64]bool
}

type entry struct {
	id     uint64
	holder *link
}

type client struct {
	name   string
	role   event.Role
	window int
	batch  int // sends in a transaction, or 0 for none
	link   *link
	retry  []uint64
}

type link struct {
	id               uint64
	client           *client
	up, down         []func() // in transit to the broker, and to the client
	brokerEnd        bool     // which ends still think that it is open
	clientEnd        bool
	open             []uint64 // sends that await an outcome
	transactions     uint64
	upPace, downPace int
}

func simulate(seed uint64, consumers int, defect check.Class) *simulation {
	s := &simulation{
		rand: rand.New(rand.NewPCG(seed, 0)), active: "a", standby: "b", defect: defect,
		attempts: map[uint64]int{}, seen: map[uint64]bool{},
	}
	s.out = event.NewWriter(&s.file)
	s.record(event.Event{Kind: event.Stream, Stream: "orders"})
	s.record(event.Event{Kind: event.Exclusive, Nodes: []string{"a", "b"}})
	for i := range 1 + s.rand.IntN(3) {
		s.clients = append(s.clients, &client{name: strconv.Itoa(i), role: event.Producer, window: 1 + s.rand.IntN(3), batch: s.rand.IntN(2) * 3})
	}
	for i := range consumers {
		s.clients = append(s.clients, &client{name: strconv.Itoa(i), role: event.Consumer, window: 1 + s.rand.IntN(8)})
	}
	for range 2000 {
		s.misfortune()
		s.step()
	}
	s.healed = true
	s.record(event.Event{Kind: event.Drain, Stream: "orders"})
	for len(s.queue) > 0 || slices.ContainsFunc(s.links, func(l *link) bool { return len(l.up)+len(l.down) > 0 }) {
		s.step()
	}
	s.record(event.Event{Kind: event.Drained, Stream: "orders"})
	return s
}

func (s *simulation) oneIn(n int) bool { return s.rand.IntN(n) == 0 }

func (s *simulation) record(e event.Event) {
	s.now += 10 * time.Microsecond
	e.At = s.now
	s.out.Write(e)
}

func (s *simulation) note(l *link, kind event.Kind, id uint64) {
	s.record(event.Event{Kind: kind, Conn: l.id, Msg: id, Sum: uint32(id)})
}

// misbehave reports whether the broker commits its defect now, on this message.
func (s *simulation) misbehave(class check.Class, id uint64) bool {
	if s.defect != class || s.injected || !s.oneIn(5) {
		return false
	}
	s.injected, s.victim = true, id
	return true
}

func (s *simulation) misfortune() {
	if l := s.clients[s.rand.IntN(len(s.clients))].link; l != nil && s.oneIn(400) {
		s.hangUp(l)
	}
	if !s.oneIn(200) {
		return
	}
	// An empty queue would make the run inconclusive, so open with a send.
	s.faults++
	s.record(event.Event{Kind: event.Fault, ID: s.faults, Fault: "kill", Nodes: []string{s.active}})
	s.produce(s.connected(s.clients[0]))
	for _, l := range s.links {
		s.release(l)
	}
	s.active, s.standby = s.standby, s.active
	for range s.rand.IntN(20) {
		s.step()
	}
	s.record(event.Event{Kind: event.Effect, ID: s.faults})
}

func (s *simulation) step() {
	for _, c := range s.clients {
		if l := s.connected(c); c.role == event.Producer && !s.healed && len(l.open) < c.window && s.oneIn(4) {
			s.produce(l)
		}
	}
	for _, l := range s.links {
		if s.oneIn(l.upPace) {
			runFirst(&l.up)
		}
		if s.oneIn(l.downPace) {
			runFirst(&l.down)
		}
		switch {
		case !l.brokerEnd && l.clientEnd && s.oneIn(10):
			s.hangUp(l)
		case l.brokerEnd && !l.clientEnd && s.oneIn(50):
			s.release(l)
		case l.brokerEnd && l.client.role == event.Consumer:
			s.dispatch(l)
		}
	}
	s.links = slices.DeleteFunc(s.links, func(l *link) bool { return !l.brokerEnd && !l.clientEnd })
}

func runFirst(queue *[]func()) {
	if len(*queue) > 0 {
		first := (*queue)[0]
		*queue = (*queue)[1:]
		first()
	}
}

func (l *link) toBroker(f func()) {
	if l.brokerEnd {
		l.up = append(l.up, f)
	}
}

func (l *link) toClient(f func()) {
	if l.clientEnd {
		l.down = append(l.down, f)
	}
}

func (s *simulation) connected(c *client) *link {
	if c.link == nil {
		c.link = s.dial(c, s.active)
		s.links = append(s.links, c.link)
	}
	return c.link
}

func (s *simulation) dial(c *client, node string) *link {
	s.lastID++
	s.record(event.Event{Kind: event.Connect, Conn: s.lastID, Stream: "orders", Client: c.name, Role: c.role, Node: node, Prefetch: uint32(c.window)})
	return &link{id: s.lastID, client: c, brokerEnd: true, clientEnd: true, upPace: 1 + s.rand.IntN(4), downPace: 1 + s.rand.IntN(8)}
}

// hangUp is the client giving up on a link. What it wrote may still arrive.
func (s *simulation) hangUp(l *link) {
	s.record(event.Event{Kind: event.Close, Conn: l.id, Detail: "broke"})
	l.client.retry = append(l.client.retry, l.open...)
	l.clientEnd, l.down, l.client.link = false, nil, nil
}

// release is the broker losing a link. What it wrote may still arrive.
func (s *simulation) release(l *link) {
	l.brokerEnd, l.up = false, nil
	for _, e := range s.queue {
		if e.holder == l {
			e.holder = nil
		}
	}
}
