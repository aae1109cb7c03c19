package broker

import (
	"container/list"
	"maps"
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// A client that fails over sends again whatever it had no answer for. The broker remembers exactly
// which of a producer's numbers have taken effect, rather than the highest: a lower one may have been
// refused, rolled back or overtaken while it waited for room. Past either bound the oldest is
// forgotten, which can let a duplicate through and can never drop a message.
const (
	// MaxRememberedProducers bounds the producers whose numbers are remembered.
	MaxRememberedProducers = 1 << 16
	// maxRuns bounds, for one producer, the runs of consecutive numbers.
	maxRuns = 64
)

// producerRecord is in looseTable, and its meta after the type is: name runs, each run as first length.
const producerRecord = 15

// SendOptions say how SendWith differs from a Send outside a transaction.
type SendOptions struct {
	Transaction *Transaction
	Posted      bool // makes it a Post
	// Tried, if set, is called when the send has had its turn, or a rollback has dropped a posted one.
	Tried func()
	// Sender, if set, can withdraw the send while it waits for room.
	Sender *Sender
	// Producer, if set, is unique for all time, and with Number names the send. A repeat of one that has
	// taken effect is confirmed and dropped; for a persistent message, in later terms too.
	Producer string
	Number   uint64
}

// SendWith is Send with options.
func (s *Session) SendWith(m *message.Message, options SendOptions, done func(error)) {
	request := send{session: s, message: m, tx: options.Transaction, done: done, posted: options.Posted, tried: options.Tried, sender: options.Sender}
	if options.Producer != "" {
		request.guard = numbered{s.broker, options.Transaction, s.producerKey(options.Producer, m.Persistent), options.Number}
	}
	s.submit(request)
}

// ForgetProducer is for a producer that will repeat nothing more.
func (s *Session) ForgetProducer(name string) {
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	for _, persistent := range [...]bool{false, true} {
		if known := b.producers.byKey[s.producerKey(name, persistent)]; known != nil {
			b.forgetProducer(known)
		}
	}
}

// producerKey keeps non-persistent sends apart, since their numbers must die with their messages.
type producerKey struct {
	name       string
	persistent bool
}

// producerKey adds the user where logins are checked: a client chooses its producers' names, and could
// otherwise have another's messages taken for repeats.
func (s *Session) producerKey(name string, persistent bool) producerKey {
	if s.broker.options.Logins != nil {
		name = s.identity.Name + "\x00" + name
	}
	return producerKey{name, persistent}
}

type producer struct {
	producerKey
	record uint64 // 0 unless persistent
	taken  runs
	place  *list.Element
}

type producers struct {
	byKey map[producerKey]*producer
	byAge list.List // of producerKey, the one that has been silent longest first
}

// numbered is the guard of a send that has a producer and a number.
type numbered struct {
	broker   *Broker
	tx       *Transaction
	producer producerKey
	number   uint64
}

func (n numbered) isRepeat() bool {
	known := n.broker.producers.byKey[n.producer]
	return (known != nil && known.taken.contain(n.number)) || (n.tx != nil && n.tx.numbers[n.producer].contain(n.number))
}

func (n numbered) note() {
	taken := run{n.number, n.number}
	if n.tx == nil {
		n.broker.remember(n.producer, taken)
		return
	}
	if n.tx.numbers == nil {
		n.tx.numbers = map[producerKey]runs{}
	}
	n.tx.numbers[n.producer] = n.tx.numbers[n.producer].with(taken)
}

func (n numbered) revoke() {
	if known := n.broker.producers.byKey[n.producer]; known != nil {
		known.taken = known.taken.without(n.number)
		n.broker.remember(n.producer)
	}
}

// rememberNumbers is called as the transaction commits.
func (tx *Transaction) rememberNumbers() {
	for key, taken := range tx.numbers {
		tx.session.broker.remember(key, taken...)
	}
}

func (b *Broker) remember(key producerKey, taken ...run) {
	p := b.producers.byKey[key]
	if p == nil {
		p = &producer{producerKey: key}
		if key.persistent {
			p.record = b.nextID()
		}
		b.addProducer(p)
	}
	b.producers.byAge.MoveToBack(p.place)
	for _, r := range taken {
		p.taken = p.taken.with(r)
	}
	if p.persistent {
		b.put(looseKey(p.record), p.appendRecord, nil)
	}
}

func (b *Broker) addProducer(p *producer) {
	known := &b.producers
	if known.byAge.Len() >= MaxRememberedProducers {
		b.forgetProducer(known.byKey[known.byAge.Front().Value.(producerKey)])
	}
	known.byKey[p.producerKey], p.place = p, known.byAge.PushBack(p.producerKey)
}

func (b *Broker) forgetProducer(p *producer) {
	b.producers.byAge.Remove(p.place)
	delete(b.producers.byKey, p.producerKey)
	if p.persistent {
		b.erase(looseKey(p.record))
	}
}

func (p *producer) appendRecord(out []byte) []byte {
	return fields.AppendList(fields.AppendText(append(out, producerRecord), p.name), p.taken, func(r run, out []byte) []byte {
		return fields.AppendUints(out, r.first, r.last-r.first)
	})
}

func readProducer(record uint64, meta *fields.Reader) *producer {
	p := &producer{producerKey: producerKey{meta.Text(), true}, record: record}
	p.taken = fields.ReadList(meta, func(meta *fields.Reader) run {
		first := meta.Uint()
		return run{first, first + meta.Uint()}
	})
	return p
}

func (b *Broker) adoptProducers(r *Recovery) {
	b.producers.byKey = map[producerKey]*producer{}
	for _, record := range slices.Sorted(maps.Keys(r.producers)) {
		if r.discard {
			b.erase(looseKey(record))
		} else {
			b.addProducer(r.producers[record])
		}
	}
}
