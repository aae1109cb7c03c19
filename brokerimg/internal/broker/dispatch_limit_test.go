package broker

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

func (r *rig) sendBacklog(messageCount int) {
	for index := range messageCount {
		r.session.Send(newMessage("q", fmt.Sprint(index)), nil, func(err error) { assert.Check(r.T, err) })
	}
	r.settle()
}

func TestCrashFlagsOnlyOneWindowOfTheBacklog(t *testing.T) {
	for _, subscribesFirst := range []bool{false, true} {
		simulate(t, func(r *rig) {
			if subscribesFirst {
				r.subscribe("q", prefetch(10))
				r.sendBacklog(1000)
			} else {
				r.sendBacklog(1000)
				r.subscribe("q", prefetch(10))
			}
			r.confirm()
			r.crash()
			_, deliveries := r.subscribe("q", prefetch(1000)).read()
			assert.Equal(t, len(deliveries), 1000)
			for index, d := range deliveries {
				if index < 10 || index >= 10+minDispatchWindow {
					assert.Equal(t, d.Redeliveries > 0, index < 10, "message %d", index)
				}
			}
		})
	}
}

// The power fails at a random step while consumers with different prefetches and selectors come and go.
func TestEveryDeliveredMessageIsFlaggedAfterAPowerCut(t *testing.T) {
	for seed := range uint64(60) {
		simulate(t, func(r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			r.sendBacklog(300)
			var stepsLeft atomic.Int64
			stepsLeft.Store(random.Int64N(120))
			r.disk.Active.Intercept(func(vfs.Op) error {
				if stepsLeft.Add(-1) == -1 {
					r.disk.PowerCut(seed)
				}
				return nil
			})
			var inboxes []*inbox
			for !r.stopped() {
				switch random.IntN(4) {
				case 0:
					inboxes = append(inboxes, r.subscribe("q", prefetch(1+random.IntN(60))))
				case 1:
					for _, in := range inboxes {
						in.Close(AllSeen)
					}
				case 2:
					r.offer(nil, "q", "late", color("red"), priority(uint8(4+random.IntN(8)/7)))
				default:
					inboxes = append(inboxes, r.subscribe("q", where("color = 'red'"), prefetch(random.IntN(8)/7)))
				}
				r.pass(time.Duration(random.IntN(150)) * time.Millisecond)
			}
			deliveredIDs := map[uint64]bool{}
			for _, in := range inboxes {
				for _, d := range in.unread {
					deliveredIDs[d.id] = true
				}
			}
			r.stop()
			r.start()
			_, deliveries := r.subscribe("q", prefetch(1000)).read()
			assert.Assert(t, len(deliveries) >= 300)
			for _, d := range deliveries {
				assert.Assert(t, d.Redeliveries > 0 || !deliveredIDs[d.id], "seed %d: entry %d is not flagged", seed, d.id)
			}
		})
	}
}

func TestAcknowledgementWithoutReceiptIsCommittedPromptly(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "1 2 held")
		deliveries := r.subscribe("q").expect("1 2 held")
		for _, d := range deliveries[:2] {
			syncCount := r.store.Stats().Syncs
			d.Settle(Accepted, "")
			r.settle()
			assert.Equal(t, r.store.Stats().Syncs, syncCount, "the next send would wait for this sync")
			r.pass(ackCommitDelay)
		}
		r.crash()
		r.subscribe("q").expect("held'")
	})
}
