package salvage_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal/journaltest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/salvage"
	"github.com/mqchaos/mqchaos/brokerimg/internal/standby"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

var rounds = flag.Int("rounds", 60, "how many ways TestSeededDamage damages each of its stores")

// node is a broker on a simulated disk, with one client.
type node struct {
	t       *testing.T
	session *broker.Session
	stop    func()
}

func start(t *testing.T, disk *journaltest.Store) *node {
	recovered := broker.NewRecovery()
	store := disk.Open(recovered)
	b, err := broker.Open(broker.DefaultOptions(), store, recovered, slog.New(slog.DiscardHandler))
	assert.NilError(t, err)
	session, err := b.Connect(broker.Client{ID: "c"})
	assert.NilError(t, err)
	return &node{t, session, func() {
		session.Close()
		b.Close()
		assert.NilError(t, store.Close())
	}}
}

func (n *node) settle() {
	n.session.Confirm(func() {})
	n.session.Flush()
	synctest.Wait()
}

// commit sends a transaction, given as addresses and bodies in turn.
func (n *node) commit(sends ...string) {
	check := func(err error) { assert.Check(n.t, err) }
	tx, err := n.session.Begin()
	check(err)
	for send := range slices.Chunk(sends, 2) {
		n.session.Send(&message.Message{
			ID: send[1], Destination: message.ParseDestination(send[0], message.Queue), Persistent: true,
			BodyKind: message.TextBody, Body: []byte(bodyOf(send[1])),
		}, tx, check)
	}
	tx.Commit(check)
	n.settle()
}

func bodyOf(id string) string { return "<" + id + strings.Repeat(".", 300) + ">" }

// arrival is a message as a consumer had it.
type arrival struct {
	*message.Message
	redelivered bool
}

// take reads all that waits, and consumes those that the function, if any, picks.
func (n *node) take(address, durableName string, consumes func(id string) bool) (arrivals []arrival) {
	var deliveries []*broker.Delivery
	c, err := n.session.Subscribe(broker.Subscription{
		Destination: message.ParseDestination(address, message.Queue), DurableName: durableName, Prefetch: 1 << 20,
		Deliver: func(d *broker.Delivery) { deliveries = append(deliveries, d) },
	})
	assert.NilError(n.t, err)
	n.settle()
	for _, d := range deliveries {
		m, err := d.Message()
		assert.NilError(n.t, err)
		assert.Equal(n.t, string(m.Body), bodyOf(m.ID))
		arrivals = append(arrivals, arrival{m, d.Redeliveries > 0})
		if consumes != nil && consumes(m.ID) {
			d.Settle(broker.Accepted, "")
		}
	}
	c.Close(broker.AllSeen)
	n.settle()
	return arrivals
}

func (n *node) ids(address, durableName string) string {
	var ids []string
	for _, a := range n.take(address, durableName, nil) {
		ids = append(ids, a.ID)
	}
	return strings.Join(ids, " ")
}

func newDisk(t *testing.T, files journaltest.Files) *journaltest.Store {
	disk := files.Store(t)
	disk.SegmentSize = 16 << 10
	return disk
}

func storeOn(disk *journaltest.Store) salvage.Store {
	return salvage.Store{FS: disk.Process(), Dir: journaltest.Dir}
}

// salvaged returns the report, and a broker on the new store.
func salvaged(t *testing.T, files journaltest.Files) (*salvage.Report, *node) {
	t.Helper()
	from, to := newDisk(t, files), newDisk(t, nil)
	report, err := salvage.Copy(t.Context(), storeOn(from), storeOn(to))
	assert.NilError(t, err)
	assert.Assert(t, maps.EqualFunc(from.Files(), files, bytes.Equal), "the source has changed")
	to.PowerCut(0)
	n := start(t, to)
	t.Cleanup(n.stop)
	return report, n
}

// busyStore has been through three epochs and much compaction. It returns the ids that still wait, by transaction.
func busyStore(t *testing.T, random *rand.Rand) (journaltest.Files, [][]string) {
	disk := newDisk(t, nil)
	var transactions [][]string
	consumed := map[string]bool{}
	for range 3 {
		n := start(t, disk)
		n.take("topic://t", "d1", nil)
		n.take("topic://t", "d2", nil)
		for range 8 {
			for range 5 {
				var sends, ids []string
				for i := range 1 + random.IntN(4) {
					ids = append(ids, fmt.Sprintf("m%d-%d", len(transactions), i))
					sends = append(sends, []string{"a", "b", "topic://t"}[random.IntN(3)], ids[i])
					consumed[ids[i]] = len(transactions)%4 != 0 && random.IntN(10) != 0
				}
				n.commit(sends...)
				transactions = append(transactions, slices.DeleteFunc(ids, func(id string) bool { return consumed[id] }))
			}
			for _, from := range [][2]string{{"a"}, {"b"}, {"topic://t", "d1"}, {"topic://t", "d2"}} {
				n.take(from[0], from[1], func(id string) bool { return consumed[id] })
			}
			time.Sleep(time.Second) // on the fake clock, for compaction
		}
		n.stop()
	}
	return disk.Files(), transactions
}

func segmentsOf(files journaltest.Files) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(path string) bool { return !strings.HasSuffix(path, ".seg") })
}

func harm(files journaltest.Files, random *rand.Rand) {
	segments := segmentsOf(files)
	path := segments[random.IntN(len(segments))]
	content := bytes.Clone(files[path])
	written := len(bytes.TrimRight(content, "\x00"))
	if written == 0 {
		return
	}
	at := random.IntN(written)
	if random.IntN(4) == 0 {
		at %= 200 // the header and the seal
	}
	files[path] = content
	switch random.IntN(8) {
	case 0:
		delete(files, path)
	case 1:
		files[path] = content[:at]
	case 2, 3:
		clear(content[at/512*512 : min(at/512*512+512<<random.IntN(3), len(content))])
	case 4:
		for i := at; i < min(at+100, len(content)); i++ {
			content[i] = byte(random.Uint32())
		}
	default:
		content[at] ^= 1 << random.IntN(8)
	}
}

// isSpared reports whether some copy of a message's record is as it was.
func isSpared(id string, before, after journaltest.Files) bool {
	const recordBeforeBody = 110
	body := []byte(bodyOf(id))
	for path, content := range before {
		if at := bytes.Index(content, body); at >= 0 {
			from, to := max(0, at-recordBeforeBody), at+len(body)
			if len(after[path]) >= to && bytes.Equal(content[from:to], after[path][from:to]) {
				return true
			}
		}
	}
	return false
}

func TestSeededDamage(t *testing.T) {
	var damaged, setAside, returned int
	for seed := range uint64(4) {
		var sound journaltest.Files
		var transactions [][]string
		synctest.Test(t, func(t *testing.T) { sound, transactions = busyStore(t, rand.New(rand.NewPCG(seed, 0))) })
		assert.Assert(t, len(segmentsOf(sound)) > 3 && !strings.HasSuffix(segmentsOf(sound)[0], "01-0000000000.seg"), "want compaction")
		waiting := slices.Concat(transactions...)
		for round := range uint64(*rounds) {
			synctest.Test(t, func(t *testing.T) {
				files, random := maps.Clone(sound), rand.New(rand.NewPCG(seed, round+1))
				for range round % 3 {
					harm(files, random)
				}
				report, n := salvaged(t, files)
				t.Cleanup(func() {
					if t.Failed() {
						t.Logf("seed %d, round %d:\n%s", seed, round, report.Text())
					}
				})
				assert.Equal(t, len(report.Damage) == 0, brokerOpens(t, files))
				damaged += min(1, len(report.Damage))

				arrivals := slices.Concat(n.take(">", "", nil), n.take("topic://t", "d1", nil), n.take("topic://t", "d2", nil))
				inPlace, aside := map[string]bool{}, map[string]bool{}
				for _, a := range arrivals {
					if a.Destination.Name == broker.SalvagedQueue {
						aside[a.ID] = true
						assert.Assert(t, strings.Contains(report.Text(), a.ID+","), "%s is set aside and not listed", a.ID)
					} else {
						inPlace[a.ID] = true
					}
					if !slices.Contains(waiting, a.ID) {
						returned++
						assert.Assert(t, a.redelivered, "%s was consumed, and is back with no flag", a.ID)
					}
				}
				setAside += len(aside)
				var listed int64
				for _, q := range report.Queues {
					listed += q.Messages
				}
				assert.Equal(t, listed, int64(len(arrivals)))

				if report.TornTail != nil {
					return // the damage took the last batch with its mark
				}
				admitsLoss := slices.ContainsFunc(report.Damage, func(d journal.Damage) bool { return len(d.Gaps) > 0 })
				for _, ids := range transactions {
					for _, id := range ids {
						assert.Assert(t, inPlace[id] == inPlace[ids[0]], "the transaction of %v is torn", ids)
						assert.Assert(t, inPlace[id] || aside[id] || !isSpared(id, sound, files), "%s can be read, and is lost", id)
						assert.Assert(t, inPlace[id] || admitsLoss, "%s is lost in silence", id)
					}
				}
			})
		}
	}
	t.Logf("%d damaged stores, %d messages set aside, %d back after they were consumed", damaged, setAside, returned)
	assert.Assert(t, damaged > *rounds && setAside > 0 && returned > 0)
}

func brokerOpens(t *testing.T, files journaltest.Files) bool {
	disk := newDisk(t, files)
	w, err := standby.Await(t.Context(), disk.Options(disk.Process()), broker.NewRecovery())
	if err == nil {
		assert.NilError(t, w.Close())
	}
	return err == nil
}

// storeAfter returns the files that a story leaves. A last message keeps its damage from the log's end.
func storeAfter(t *testing.T, story func(*node)) journaltest.Files {
	disk := journaltest.NewStore(t)
	n := start(t, disk)
	story(n)
	n.commit("end", "end")
	n.stop()
	return disk.Files()
}

// spoil changes each occurrence of some bytes.
func spoil(t *testing.T, files journaltest.Files, text string) {
	path := segmentsOf(files)[0]
	assert.Assert(t, bytes.Contains(files[path], []byte(text)))
	files[path] = bytes.ReplaceAll(files[path], []byte(text), []byte(strings.Repeat("?", len(text))))
}

func TestWhatIsLeftOfATransactionIsSetAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files := storeAfter(t, func(n *node) {
			n.commit("q", "before")
			n.commit("q", "debit", "q", "credit")
			n.commit("q", "after")
		})
		spoil(t, files, "<credit")
		report, n := salvaged(t, files)
		assert.Equal(t, n.ids("q", ""), "before after")
		aside := n.take(broker.SalvagedQueue, "", nil)
		assert.Equal(t, len(aside), 1)
		assert.Equal(t, aside[0].ID+" "+aside[0].OriginalDestination.String(), "debit queue://q")
		for _, line := range []string{"a message for queue://q\n", "the message before it: before,", "the message after it: after,"} {
			assert.Check(t, strings.Contains(report.Text(), line), "%s lacks %q", report.Text(), line)
		}
	})
}

func TestMessagesOutliveTheDefinitionOfTheirQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files := storeAfter(t, func(n *node) {
			n.take("topic://t", "subscriber", nil)
			n.take("orders", "", nil)
			n.commit("orders", "1", "topic://t", "2")
		})
		spoil(t, files, "subscriber")
		spoil(t, files, "\x01\x00\x00\x06orders")
		spoil(t, files, "\xff\x01\x00\x06orders")
		_, n := salvaged(t, files)
		assert.Equal(t, n.ids("orders", ""), "1")
		assert.Equal(t, n.ids(broker.SalvagedQueue+".*", ""), "2")
	})
}

func TestDeletedSubscriptionDoesNotHideItsSuccessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files := storeAfter(t, func(n *node) {
			n.take("topic://t", "d", nil)
			n.commit("topic://t", "old")
			assert.NilError(t, n.session.DeleteDurable("d"))
			n.commit("q", "in the same batch")
			n.take("topic://t", "d", nil)
			n.commit("topic://t", "new")
		})
		spoil(t, files, "<in the same batch")
		_, n := salvaged(t, files)
		assert.Equal(t, n.ids("topic://t", "d"), "new")
		assert.Equal(t, n.ids(broker.SalvagedQueue+".*", ""), "old")
	})
}

func TestNamesCannotForgeTheReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		report, _ := salvaged(t, storeAfter(t, func(n *node) { n.take("topic://t", "d\n\x1b[2JThe store is sound.", nil) }))
		assert.Assert(t, strings.Contains(report.Text(), `(c:d\n\x1b[2JThe store is sound.)`), report.Text())
	})
}

func TestStoreInUseIsExplainedAndNotSalvaged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, to := newDisk(t, nil), newDisk(t, nil)
		n := start(t, from)
		defer n.stop()
		n.commit("q", "1")
		report, err := salvage.Inspect(t.Context(), storeOn(from))
		assert.NilError(t, err)
		assert.Assert(t, report.Claim.Held && len(report.Damage) == 0 && report.Queues[0].Messages == 1)
		_, err = salvage.Copy(t.Context(), storeOn(from), storeOn(to))
		assert.ErrorContains(t, err, "a broker is running")
		assert.Equal(t, len(to.Files()), 0)
	})
}

func TestBrokerThatStartsMeanwhileSpoilsTheSalvage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, to := newDisk(t, storeAfter(t, func(*node) {})), newDisk(t, nil)
		target, intrude := to.Process(), sync.OnceFunc(func() { start(t, from).stop() })
		target.Intercept(func(vfs.Op) error { intrude(); return nil })
		_, err := salvage.Copy(t.Context(), storeOn(from), salvage.Store{FS: target, Dir: journaltest.Dir})
		assert.ErrorContains(t, err, "during the salvage")
		assert.Assert(t, !brokerOpens(t, to.Files()))
	})
}

func TestSalvageThatIsCutShortIsNeverServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from := newDisk(t, storeAfter(t, func(n *node) { n.commit("q", "1") }))
		for failAt, finished := 1, false; !finished; failAt++ {
			to, steps := newDisk(t, nil), 0
			target := to.Process()
			target.Intercept(func(vfs.Op) error {
				if steps++; steps >= failAt {
					return errors.New("the power is off")
				}
				return nil
			})
			_, err := salvage.Copy(t.Context(), storeOn(from), salvage.Store{FS: target, Dir: journaltest.Dir})
			finished = err == nil
			to.PowerCut(uint64(failAt))
			if len(segmentsOf(to.Files())) > 0 && brokerOpens(t, to.Files()) || finished {
				n := start(t, to)
				assert.Equal(t, n.ids("q", ""), "1")
				n.stop()
			}
		}
	})
}
