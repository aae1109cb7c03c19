package broker

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

// TestEveryMessageIsInExactlyOnePlaceAfterAPowerCut moves messages on by transaction and by dead letter,
// and cuts the power at a random step of the disk.
func TestEveryMessageIsInExactlyOnePlaceAfterAPowerCut(t *testing.T) {
	for seed := range uint64(150) {
		simulate(t, func(r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			subscriptions := []string{"left", "right"}
			for _, name := range subscriptions {
				r.subscribe("topic://out", durable(name)).Close(AllSeen)
			}
			in := r.subscribe("in")
			var stepsLeft atomic.Int64
			stepsLeft.Store(random.Int64N(400))
			r.disk.Active.Intercept(func(vfs.Op) error {
				if stepsLeft.Add(-1) == -1 {
					r.disk.PowerCut(seed)
				}
				return nil
			})

			var sent, confirmed, committed []string
			for i := 0; !r.stopped(); i++ {
				body := fmt.Sprint("m", i)
				sent = append(sent, body)
				if r.offer(nil, "in", body, padded(random.IntN(40<<10))).err != nil {
					continue
				}
				confirmed = append(confirmed, body)
				if len(in.unread) == 0 {
					continue
				}
				switch d := in.unread[len(in.unread)-1]; random.IntN(3) {
				case 0:
					d.Settle(Rejected, "")
				case 1:
					tx := r.begin()
					tx.Accept(d)
					r.offer(tx, "topic://out", body)
					r.offer(tx, "audit", body)
					if r.ask(tx.Commit).err == nil {
						committed = append(committed, body)
					}
				}
			}
			r.stop()
			r.start()

			waiting, dead, audited := r.drain("in"), r.drain(dlq), r.drain("audit")
			for _, name := range subscriptions {
				assert.DeepEqual(t, r.drain("topic://out", durable(name), prefetch(1000)), audited)
			}
			for i, body := range sent {
				copies := waiting[body] + dead[body] + audited[body]
				assert.Assert(t, copies == 1 || (copies == 0 && i >= len(confirmed)), "seed %d: %d copies of %s", seed, copies, body)
			}
			for _, body := range committed {
				assert.Equal(t, audited[body], 1, "seed %d: committed %s", seed, body)
			}
			r.expectEmpty()
		})
	}
}

// drain consumes all that is waiting, and counts each body.
func (r *rig) drain(address string, preferences ...preference) map[string]int {
	bodies, deliveries := r.subscribe(address, preferences...).read()
	counts := map[string]int{}
	for i, body := range strings.Fields(bodies) {
		counts[strings.TrimRight(body, "'")]++
		deliveries[i].Settle(Accepted, "")
	}
	return counts
}

func TestBrokerThatCannotSyncSaysNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		in := r.subscribe("q")
		r.disk.Active.Intercept(func(op vfs.Op) error {
			if op.Kind == vfs.OpSync {
				return fmt.Errorf("bad sector")
			}
			return nil
		})
		assert.Equal(t, r.offer(nil, "q", "1").err, errUnanswered)
		assert.Equal(t, r.offer(nil, "q", "2", transient).err, errUnanswered)
		in.expect("")
		assert.ErrorContains(t, r.Err(), "bad sector")
	})
}

func TestFullDiskRefusesSendsAndStillDrains(t *testing.T) {
	simulate(t, func(r *rig) {
		r.disk.SetCapacity(r.disk.Used() + 4<<20)
		sent := 0
		var err error
		for ; err == nil; sent++ {
			err = r.offer(nil, "q", "x", padded(32<<10)).err
		}
		assert.Equal(t, CodeOf(err), NoRoom, err)
		r.crash()
		assert.Equal(t, r.drain("q")["x"], sent-1)
		r.pass(10 * retryDelay)
		r.send("q", "again", padded(32<<10))
	})
}
