package scheduler

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

const fuzzNow = 1_800_000_000_000

// assertSound checks that a job is stored without loss, and never goes back in time.
func assertSound(t *testing.T, job Job) {
	r := fields.NewReader(job.Append(nil))
	again, err := ReadJob(&r)
	assert.NilError(t, err)
	assert.Equal(t, again, job)
	if job.Advance(fuzzNow) {
		assert.Assert(t, job.Due >= fuzzNow)
	}
}

func FuzzStoredJob(f *testing.F) {
	for _, s := range []Schedule{{Delay: 1, Period: 2, Repeat: 3}, {Cron: "*/5 1-3 * * 0"}} {
		f.Add((&Job{ID: "j", Destination: message.NewQueue("q"), Schedule: s, Due: fuzzNow, Past: 1, Size: 9}).Append(nil))
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		r := fields.NewReader(stored)
		if job, err := ReadJob(&r); err == nil {
			assertSound(t, job)
		}
	})
}

// A schedule that is accepted must be one that the next broker can read.
func FuzzSchedule(f *testing.F) {
	f.Add("1000", "0", "2", "0,30 */2 29 2 *")
	f.Add("1", "5", "0", "")
	f.Fuzz(func(t *testing.T, delay, period, repeat, cron string) {
		var m message.Message
		for name, text := range map[string]string{DelayProperty: delay, PeriodProperty: period, RepeatProperty: repeat, CronProperty: cron} {
			m.SetProperty(name, message.String(text))
		}
		s, err := Parse(&m, 1000, fuzzNow)
		if err == nil {
			assert.Assert(t, s.First(fuzzNow) >= fuzzNow)
			assertSound(t, Job{Schedule: s, Due: s.First(fuzzNow)})
		}
	})
}
