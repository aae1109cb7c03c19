package broker

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/scheduler"
	"github.com/mqchaos/mqchaos/brokerimg/internal/vfs"
)

func having(name, value string) trait {
	return func(m *message.Message) { m.SetProperty(name, message.String(value)) }
}

func millisIn(name string, d time.Duration) trait {
	return func(m *message.Message) { m.SetProperty(name, message.Long(d.Milliseconds())) }
}

func delayed(d time.Duration) trait { return millisIn(scheduler.DelayProperty, d) }
func every(d time.Duration) trait   { return millisIn(scheduler.PeriodProperty, d) }
func repeated(n int) trait          { return having(scheduler.RepeatProperty, strconv.Itoa(n)) }
func cron(expression string) trait  { return having(scheduler.CronProperty, expression) }

func replyTo(address string) trait {
	return func(m *message.Message) { m.ReplyTo = message.NewQueue(address) }
}

func (r *rig) command(action scheduler.Action, traits ...trait) *answer {
	return r.offer(nil, "topic://"+scheduler.Management, "", append(traits, having(scheduler.ActionProperty, string(action)))...)
}

// downFor cuts the power, and starts a broker that long after.
func (r *rig) downFor(d time.Duration) {
	r.disk.PowerCut(0)
	r.stop()
	time.Sleep(d)
	r.start()
}

func TestWhenJobsFire(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		traits []trait
		want   []int // seconds after the send, which is on the minute
	}{
		"delay":            {[]trait{delayed(5 * s)}, []int{5}},
		"no delay":         {[]trait{delayed(0)}, []int{0}},
		"period alone":     {[]trait{every(7 * s)}, []int{7}},
		"repeat alone":     {[]trait{repeated(3)}, []int{0}},
		"series":           {[]trait{every(10 * s), repeated(2)}, []int{10, 20, 30}},
		"delayed series":   {[]trait{delayed(s), every(10 * s), repeated(2)}, []int{1, 11, 21}},
		"series, no gap":   {[]trait{delayed(s), repeated(2)}, []int{1, 1, 1}},
		"cron":             {[]trait{cron("* * * * *")}, []int{60, 120, 180}},
		"delayed cron":     {[]trait{cron("* * * * *"), delayed(5 * s)}, []int{65, 120, 180}},
		"cron with series": {[]trait{cron("* * * * *"), every(10 * s), repeated(1)}, []int{80, 90, 130, 140}},
		"from a job":       {[]trait{delayed(5 * s), having(scheduler.IDProperty, "earlier")}, []int{0}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				var got, want []time.Duration
				began := time.Now()
				_, err := r.session.Subscribe(Subscription{
					Destination: message.NewQueue("q"), Prefetch: 100,
					Deliver: func(*Delivery) { got = append(got, time.Since(began)) },
				})
				assert.NilError(t, err)
				r.send("q", "x", c.traits...)
				r.pass(185 * s)
				for _, seconds := range c.want {
					want = append(want, time.Duration(seconds)*s)
				}
				assert.DeepEqual(t, got, want)
			})
		})
	}
}

func TestWhatAJobDelivers(t *testing.T) {
	simulate(t, func(r *rig) {
		in := r.subscribe("q")
		named := func(m *message.Message) { m.ID = "mine" }
		r.send("q", "once", named, delayed(time.Hour), lasting(time.Minute), color("red"))
		r.send("q", "twice", named, every(time.Hour), repeated(1), transient)
		r.pass(time.Hour)
		deliveries := in.expect("once twice")
		once, first := r.open(deliveries[0]), r.open(deliveries[1])
		assert.Equal(t, once.ID, "mine")
		assert.Equal(t, once.Expiration, nowMillis()+60_000, "its time to live runs from the firing")
		assert.Equal(t, len(once.Properties), 2)
		assert.Equal(t, once.Property("color").String(), "red")

		r.pass(time.Hour)
		second := r.open(in.expect("twice")[0])
		job := first.Property(scheduler.IDProperty)
		assert.Equal(t, second.Property(scheduler.IDProperty), job)
		assert.Assert(t, job != once.Property(scheduler.IDProperty) && first.ID != second.ID && !second.Persistent)
	})
}

func TestOverdueJobsFireOnceEachAndOldestFirst(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "series", delayed(3*time.Second), every(time.Minute), repeated(2))
		r.send("q", "a b c", delayed(2*time.Second), transient)
		r.send("q", "tick", cron("* * * * *"))
		r.downFor(time.Hour + time.Second)
		in := r.subscribe("q")
		in.consume("a b c series tick")
		r.pass(time.Minute)
		in.consume("tick series")
	})
}

func TestFilterDropsOverdueOccurrencesButNotTheirSeries(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "missed", delayed(time.Second))
		r.send("q", "later", delayed(160*time.Second))
		r.send("q", "series", every(time.Minute), repeated(2))
		r.send("q", "tick", cron("* * * * *"))
		r.downFor(150 * time.Second)
		in := r.subscribe("q")
		in.expect("")
		assert.Equal(t, r.Stats().Jobs.Dropped, uint64(1+2+2))
		r.pass(30 * time.Second)
		in.consume("later series tick")
		assert.Equal(t, r.Stats().Jobs.Pending, 1)
	}, func(o *Options) { o.Scheduler.DropOverdue = true })
}

// The power fails at a random step while jobs are sent and fire, with and without a job store.
func TestEachOccurrenceIsDeliveredOnceAcrossAPowerCut(t *testing.T) {
	for seed := range uint64(120) {
		store := &memoryStore{}
		simulate(t, func(r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			var stepsLeft atomic.Int64
			stepsLeft.Store(random.Int64N(300))
			r.disk.Active.Intercept(func(vfs.Op) error {
				if stepsLeft.Add(-1) == -1 {
					r.disk.PowerCut(seed)
				}
				return nil
			})
			var occurrences []int
			var confirmed []bool
			for i := 0; !r.stopped(); i++ {
				repeat := random.IntN(3)
				sent := r.offer(nil, "q", fmt.Sprint(i), every(time.Duration(random.IntN(30))*time.Millisecond), repeated(repeat))
				occurrences, confirmed = append(occurrences, repeat+1), append(confirmed, sent.err == nil)
				r.pass(5 * time.Millisecond)
			}
			r.stop()
			r.start()
			r.pass(time.Second)

			got := r.drain("q")
			for i, want := range occurrences {
				copies := got[fmt.Sprint(i)]
				assert.Assert(t, copies == want || (copies == 0 && !confirmed[i]), "seed %d: job %d fired %d of %d times", seed, i, copies, want)
			}
			r.expectEmpty()
			assert.Equal(t, store.size(), 0)
		}, func(o *Options) {
			if seed%2 == 0 {
				o.Scheduler.Store = store
			}
		})
	}
}

func TestJobsOfATransactionStartWhenItCommits(t *testing.T) {
	simulate(t, func(r *rig) {
		undone, tx := r.begin(), r.begin()
		assert.NilError(t, r.offer(undone, "q", "undone", delayed(time.Second)).err)
		assert.NilError(t, r.offer(tx, "q", "later", delayed(time.Second)).err)
		assert.NilError(t, r.offer(tx, "q", "now").err)
		undone.Rollback()
		r.pass(time.Minute)
		assert.NilError(t, r.ask(tx.Commit).err)
		r.crash()
		in := r.subscribe("q")
		in.consume("now")
		r.pass(time.Second)
		in.consume("later")
		r.expectEmpty()
	})
}

func TestJobsWaitInOrderForAFullDestinationAndHoldUpNoOthers(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("full", "1 2 3", delayed(time.Second))
		r.send("free", "x", delayed(2*time.Second))
		full, free := r.subscribe("full"), r.subscribe("free")
		r.pass(2 * time.Second)
		free.consume("x")
		for _, body := range []string{"1", "2", "3"} {
			full.consume(body)
			r.pass(time.Second)
		}
		r.expectEmpty()
	}, policy("full", func(p *Policy) { p.InMemory, p.MemoryLimit = true, 1 }))
}

func TestJobLimitMakesProducersWaitOrFail(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "1", delayed(time.Second))
		waiting := r.offer(nil, "q", "2", delayed(time.Second))
		refused := r.offer(nil, "hasty", "3", delayed(time.Second)).err
		assert.Equal(t, CodeOf(refused), NoRoom)
		assert.ErrorContains(t, refused, "Job Scheduler Store is Full")
		r.send("other", "ordinary")
		assert.Equal(t, waiting.err, errUnanswered)
		r.pass(time.Second)
		assert.NilError(t, waiting.err)
	}, func(o *Options) { o.Scheduler.Limit = 1 }, policy("hasty", func(p *Policy) { p.WhenFull = &WhenFull{Fail: true} }))
}

func TestSchedulerThatIsOffRefusesAndKeepsItsJobs(t *testing.T) {
	simulate(t, func(r *rig) {
		r.send("q", "kept", delayed(time.Second))
		assert.Equal(t, CodeOf(r.offer(nil, "q.>", "x", delayed(time.Second)).err), Invalid)
		r.options.Scheduler.Off = true
		r.downFor(time.Minute)
		assert.ErrorContains(t, r.offer(nil, "q", "x", delayed(time.Second)).err, `schedulerSupport="false"`)
		r.subscribe("q").expect("")
		r.options.Scheduler.Off = false
		r.crash()
		r.subscribe("q").expect("kept")
	})
}

func TestBrowseAndRemove(t *testing.T) {
	simulate(t, func(r *rig) {
		for _, hours := range []time.Duration{3, 1, 4, 2} {
			r.send("q", fmt.Sprint(int(hours)), delayed(hours*time.Hour))
		}
		list := r.subscribe("list")
		assert.NilError(t, r.command(scheduler.Browse, replyTo("list")).err)
		first := r.open(list.expect("1 2 3 4")[0])
		assert.Assert(t, first.Type == "Advisory" && !first.Persistent && first.OriginalDestination.Name == "q")
		assert.Equal(t, first.Property(scheduler.DelayProperty).Int64(), time.Hour.Milliseconds())

		at := func(name string, d time.Duration) trait {
			return having(name, fmt.Sprint(nowMillis()+d.Milliseconds()))
		}
		from, to := at(scheduler.StartProperty, 2*time.Hour), at(scheduler.EndProperty, 3*time.Hour)
		assert.ErrorContains(t, r.command(scheduler.RemoveAll, from).err, "a range needs both")
		assert.Equal(t, CodeOf(r.command("PURGE").err), Invalid)
		assert.NilError(t, r.command(scheduler.Browse, replyTo("list"), from, to).err)
		list.expect("2 3")
		assert.NilError(t, r.command(scheduler.RemoveAll, from, to).err)
		assert.NilError(t, r.command(scheduler.Remove, having(scheduler.IDProperty, first.Property(scheduler.IDProperty).String())).err)
		r.downFor(5 * time.Hour)
		r.subscribe("q").consume("4")
		r.expectEmpty()
	})
}

func TestManyRoundsOfJobsKeepTheirOrder(t *testing.T) {
	simulate(t, func(r *rig) {
		bodies := make([]string, 40)
		for i := range bodies {
			bodies[i] = fmt.Sprint(i)
		}
		all := strings.Join(bodies, " ")
		r.send("q", all, delayed(time.Second), padded(jobRoundBytes/10))
		assert.NilError(t, r.command(scheduler.Browse, replyTo("list")).err)
		r.subscribe("list").consume(all)
		r.pass(time.Second)
		r.subscribe("q").consume(all)
		r.expectEmpty()
	})
}

func TestJobsAreGuardedByTheirDestination(t *testing.T) {
	simulate(t, func(r *rig) {
		app := r.asApp("app")
		r.send("theirs", "secret", delayed(time.Hour))
		app.send("mine", "own", delayed(time.Hour))
		assert.Equal(t, CodeOf(app.offer(nil, "theirs", "x", delayed(time.Hour)).err), Forbidden)
		assert.Equal(t, CodeOf(app.command(scheduler.Browse, replyTo("theirs")).err), Forbidden)
		assert.NilError(t, app.command(scheduler.Browse, replyTo("mine")).err)
		mine := app.subscribe("mine")
		mine.consume("own")
		assert.NilError(t, app.command(scheduler.RemoveAll).err)
		r.pass(time.Hour)
		mine.expect("")
		r.subscribe("theirs").expect("secret")
	}, guarded(map[string]access.Grants{"mine": everything, "topic://" + scheduler.Management: everything}))
}

func TestCompositeOutlivesItsTemporaryPart(t *testing.T) {
	simulate(t, func(r *rig) {
		temporary, err := r.session.CreateTemporary(message.TempQueue)
		assert.NilError(t, err)
		address, tx := "a,"+temporary.String()+",b", r.begin()
		r.offer(tx, address, "committed")
		r.send(address, "scheduled", delayed(time.Second))
		assert.NilError(t, r.session.DeleteTemporary(temporary))

		assert.Equal(t, CodeOf(r.offer(nil, address, "refused").err), NotFound)
		assert.NilError(t, r.ask(tx.Commit).err)
		r.pass(time.Second)
		r.subscribe("a").expect("committed scheduled")
		r.subscribe("b").expect("committed scheduled")
	})
}

func TestJobThatCouldNeverFireIsRefused(t *testing.T) {
	simulate(t, func(r *rig) {
		tooLargeForOneWrite := r.offer(nil, manyQueues(600), "1", padded(2<<20), delayed(time.Hour))
		assert.Check(t, CodeOf(tooLargeForOneWrite.err) == NoRoom)
	})
}
