package broker

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal/journaltest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/selector"
)

// rig is a broker on an in-memory disk and a fake clock. Each of its calls returns only when the broker
// has nothing more to do.
type rig struct {
	*testing.T
	*Broker
	// session is the one that the rig's own calls use.
	session *Session
	disk    *journaltest.Store
	options Options
}

type option func(*Options)

func simulate(t *testing.T, story func(*rig), adjust ...option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, disk: journaltest.NewStore(t), options: DefaultOptions()}
		for _, change := range adjust {
			change(&r.options)
		}
		r.start()
		defer r.stop()
		story(r)
	})
}

// policy adds a policy for every queue and topic that matches the pattern.
func policy(pattern string, adjust func(*Policy)) option {
	return func(o *Options) {
		for _, kind := range []message.Kind{message.Queue, message.Topic} {
			p := DefaultPolicy()
			p.Pattern = message.Destination{Kind: kind, Name: pattern}
			adjust(&p)
			o.Policies = append(o.Policies, p)
		}
	}
}

func (r *rig) start() {
	recovered := NewRecovery()
	var err error
	r.Broker, err = Open(r.options, r.disk.Open(recovered), recovered, slog.New(slog.DiscardHandler))
	assert.NilError(r.T, err)
	r.session = r.connect("rig")
}

func (r *rig) stop() {
	r.Close()
	_ = r.store.Close() // fails after a crash
}

// crash cuts the power, and starts a broker on what is left.
func (r *rig) crash() {
	r.disk.PowerCut(0)
	r.stop()
	r.start()
}

func (r *rig) connect(clientID string) *Session {
	session, err := r.Connect(Client{ID: clientID})
	assert.NilError(r.T, err)
	return session
}

func (r *rig) settle() {
	r.session.Flush()
	synctest.Wait()
}

// confirm makes all that has happened durable.
func (r *rig) confirm() {
	r.session.Confirm(func() {})
	r.settle()
}

func (r *rig) pass(d time.Duration) {
	r.settle()
	time.Sleep(d) // on the fake clock
	synctest.Wait()
}

var errUnanswered = errors.New("unanswered")

// answer is a reply that may come later.
type answer struct{ err error }

func (r *rig) ask(request func(done func(error))) *answer {
	a := &answer{errUnanswered}
	request(func(err error) { a.err = err })
	r.settle()
	return a
}

type trait func(*message.Message)

func transient(m *message.Message) { m.Persistent = false }
func priority(p uint8) trait       { return func(m *message.Message) { m.Priority = p } }
func padded(bytes int) trait       { return func(m *message.Message) { m.Native = make([]byte, bytes) } }
func lasting(d time.Duration) trait {
	return func(m *message.Message) { m.Expiration = nowMillis() + d.Milliseconds() }
}
func color(c string) trait {
	return func(m *message.Message) { m.SetProperty("color", message.String(c)) }
}
func group(id string, sequence int32) trait {
	return func(m *message.Message) { m.GroupID, m.GroupSequence = id, sequence }
}

func newMessage(address, body string, traits ...trait) *message.Message {
	m := &message.Message{
		Destination: message.ParseDestination(address, message.Queue), Persistent: true,
		Priority: message.DefaultPriority, BodyKind: message.TextBody, Body: []byte(body),
	}
	for _, apply := range traits {
		apply(m)
	}
	return m
}

func (r *rig) offer(tx *Transaction, address, body string, traits ...trait) *answer {
	return r.ask(func(done func(error)) { r.session.Send(newMessage(address, body, traits...), tx, done) })
}

// send sends one message for each word of bodies.
func (r *rig) send(address, bodies string, traits ...trait) {
	r.Helper()
	for body := range strings.FieldsSeq(bodies) {
		assert.NilError(r.T, r.offer(nil, address, body, traits...).err)
	}
}

func (r *rig) begin() *Transaction {
	tx, err := r.session.Begin()
	assert.NilError(r.T, err)
	return tx
}

type inbox struct {
	*Consumer
	rig    *rig
	unread []*Delivery
}

type preference func(*Subscription)

func prefetch(n int) preference      { return func(s *Subscription) { s.Prefetch = n } }
func durable(name string) preference { return func(s *Subscription) { s.DurableName = name } }
func where(text string) preference {
	return func(s *Subscription) { s.Selector, _ = selector.Parse(text, selector.Typed) }
}

func (r *rig) subscribe(address string, preferences ...preference) *inbox {
	r.Helper()
	in := &inbox{rig: r}
	request := Subscription{
		Destination: message.ParseDestination(address, message.Queue), Prefetch: PolicyPrefetch,
		Deliver: func(d *Delivery) { in.unread = append(in.unread, d) },
	}
	for _, apply := range preferences {
		apply(&request)
	}
	var err error
	in.Consumer, err = r.session.Subscribe(request)
	assert.NilError(r.T, err)
	r.settle()
	return in
}

func (r *rig) open(d *Delivery) *message.Message {
	r.Helper()
	m, err := d.Message()
	assert.NilError(r.T, err)
	return m
}

// read takes what has arrived, and describes it as the bodies, each with a ' for each redelivery.
func (in *inbox) read() (string, []*Delivery) {
	in.rig.settle()
	deliveries := in.unread
	in.unread = nil
	bodies := make([]string, len(deliveries))
	for i, d := range deliveries {
		bodies[i] = string(in.rig.open(d).Body) + strings.Repeat("'", d.Redeliveries)
	}
	return strings.Join(bodies, " "), deliveries
}

func (in *inbox) expect(bodies string) []*Delivery {
	in.rig.Helper()
	got, deliveries := in.read()
	assert.Equal(in.rig.T, got, bodies)
	return deliveries
}

func (in *inbox) consume(bodies string) {
	in.rig.Helper()
	for _, d := range in.expect(bodies) {
		d.Settle(Accepted, "")
	}
	in.rig.settle()
}

// expectEmpty checks that nothing is left, in the broker's accounts or in the journal.
func (r *rig) expectEmpty() {
	r.Helper()
	r.confirm()
	assert.Equal(r.T, r.usage, usage{})
	assert.Equal(r.T, r.store.Stats().LiveRecords, len(r.Stats().Queues))
}
