package broker

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal/journaltest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// wire is one connection of a link, whose frames move only when the test says so.
type wire struct {
	source, target *Session
	forwarder      *Forwarder
	receiver       *Receiver

	mu     sync.Mutex
	frames [2][]func()
}

const toTarget, toSource = 0, 1

func (w *wire) put(direction int, frame func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.frames[direction] = append(w.frames[direction], frame)
}

// step delivers one frame, and reports whether there was one.
func (w *wire) step(direction int) bool {
	w.source.Flush()
	w.target.Flush()
	synctest.Wait()
	if len(w.frames[direction]) == 0 {
		return false
	}
	frame := w.frames[direction][0]
	w.frames[direction] = w.frames[direction][1:]
	frame()
	return true
}

func connectWire(source, target *rig) *wire {
	w := &wire{source: source.connect(""), target: target.connect("")}
	filter := LinkFilter{Static: []message.Destination{message.NewQueue("q"), message.NewTopic("t")}}
	atTarget := LinkID{Peer: source.StoreID()}
	var err error
	w.forwarder, err = w.source.Forward(LinkID{Peer: target.StoreID(), Dialed: true}, ForwardOptions{
		Filter: filter, Reach: 1, Window: 4, Displaced: func() {},
		Resume: func(generation Generation, pinned []uint64) {
			w.put(toTarget, func() {
				w.receiver, _ = w.target.Receive(atTarget, ReceiveOptions{
					Generation: generation, Pinned: pinned, Displaced: func() {}, DemandChanged: func(*Receiver) {},
				})
			})
		},
		Transfer: func(t *Transfer) {
			// Read now, so that the frame can outlive its sender.
			m, _ := t.broker.load(t.queue, t.id, &t.entry)
			w.put(toTarget, func() {
				if w.receiver != nil && m != nil {
					copied := *m
					copied.Forwarding = nil
					w.receiver.Take(t.Number, &copied, func(err error) { w.put(toSource, func() { w.forwarder.Answered(t.Number, err) }) })
				}
			})
		},
		Forget: func(number uint64) {
			w.put(toTarget, func() {
				if w.receiver != nil {
					w.receiver.Forget(number)
				}
			})
		},
	})
	assert.NilError(source.T, err)
	return w
}

// TestLinkMovesEachMessageOnce cuts the power of either end, and lets the frames of old connections
// arrive after those of new ones.
func TestLinkMovesEachMessageOnce(t *testing.T) {
	for seed := range uint64(60) {
		simulate(t, func(source *rig) {
			target := &rig{T: source.T, disk: journaltest.NewStore(source.T), options: DefaultOptions()}
			target.start()
			defer target.stop()
			target.subscribe("topic://t", durable("d")).Close(AllSeen)

			random := rand.New(rand.NewPCG(seed, 0))
			wires := []*wire{connectWire(source, target)}
			want := map[string]int{}
			for i := range 300 {
				switch roll := random.IntN(100); {
				case roll < 10:
					want[fmt.Sprint(i)] = 1
					source.send("q,topic://t", fmt.Sprint(i))
				case roll < 16:
					[]func(){source.crash, target.crash, func() {}}[roll%3]()
					wires = append(wires, connectWire(source, target))
				case roll < 30:
					wires[random.IntN(len(wires))].step(roll % 2)
				default:
					wires[len(wires)-1].step(roll % 2)
				}
			}
			for last := wires[len(wires)-1]; last.step(toTarget) || last.step(toSource); {
				wires[random.IntN(len(wires))].step(toTarget)
			}

			assert.Equal(t, source.Stats().Messages, int64(0), "seed %d", seed)
			assert.DeepEqual(t, target.drain("q"), want)
			assert.DeepEqual(t, target.drain("topic://t", durable("d")), want)
			assert.Equal(t, len(target.links[0].receipts), 0, "seed %d", seed)
		})
	}
}

func TestNumberOfAnUnstoredTransferMayComeAgainInALaterTerm(t *testing.T) {
	simulate(t, func(r *rig) {
		take := func(generation Generation, number uint64, m *message.Message) {
			receiver, err := r.connect("").Receive(LinkID{Peer: "peer"}, ReceiveOptions{
				Generation: generation, Pinned: []uint64{7, 8}, DemandChanged: func(*Receiver) {}, Displaced: func() {},
			})
			assert.NilError(t, err)
			assert.NilError(t, r.ask(func(done func(error)) { receiver.Take(number, m, done) }).err)
		}
		temporary, err := r.session.CreateTemporary(message.TempQueue)
		assert.NilError(t, err)
		take(Generation{1, 1}, 7, newMessage("q", "old", transient))
		take(Generation{1, 2}, 7, newMessage("q", "repeat", transient))
		take(Generation{1, 3}, 8, newMessage(temporary.String(), "reply"))
		take(Generation{2, 1}, 7, newMessage("q", "new"))
		take(Generation{2, 2}, 8, newMessage("q", "newer"))
		take(Generation{3, 1}, 7, newMessage("q", "repeat"))
		r.subscribe("q").expect("old new newer")
	})
}
