package scheduler

import (
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"pgregory.net/rapid"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

func with(name string, value message.Value) *message.Message {
	return &message.Message{Properties: []message.Property{{Name: name, Value: value}}}
}

func TestBadSchedulesNameTheirCause(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{DelayProperty, "-1", "AMQ_SCHEDULED_DELAY must be a whole number of 0 or more"},
		{DelayProperty, "1.5", "whole number"},
		{DelayProperty, "", "whole number"},
		{PeriodProperty, "9223372036854775807", "AMQ_SCHEDULED_PERIOD is more than the limit"},
		{RepeatProperty, "1001", "The scheduled repeat value is too large"},
		{CronProperty, "0 0 * * * *", "needs five fields"},
		{CronProperty, "60 * * * *", `"60" selects no minute`},
		{CronProperty, "*/0 * * * *", "selects no minute"},
		{CronProperty, "* 5-3 * * *", "selects no hour"},
		{CronProperty, "* * * * MON", "selects no day of the week"},
		{CronProperty, "0 0 30 2 *", "matches no date"},
		{CronProperty, strings.Repeat("1,", 300) + "1 * * * *", "longer than 512 bytes"},
	} {
		_, err := Parse(with(c.name, message.String(c.value)), 1000, 0)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestCronTicks(t *testing.T) {
	const layout = "Mon Jan 2 15:04"
	start := time.Date(2030, time.January, 1, 10, 7, 30, 0, time.Local).UnixMilli()
	for expression, want := range map[string]string{
		"* * * * *":        "Tue Jan 1 10:08, Tue Jan 1 10:09",
		"*/15 * * * *":     "Tue Jan 1 10:15, Tue Jan 1 10:30",
		"5,7 9-10 * * *":   "Wed Jan 2 09:05, Wed Jan 2 09:07",
		"3-25/10 11 * * *": "Tue Jan 1 11:10, Tue Jan 1 11:20",
		"0 12 */2 * *":     "Wed Jan 2 12:00, Fri Jan 4 12:00",
		"0 0 * * 0":        "Sun Jan 6 00:00, Sun Jan 13 00:00",
		"0 0 3 * 0":        "Thu Jan 3 00:00, Sun Jan 6 00:00",
		"0 0 29 2 *":       "Sun Feb 29 00:00, Fri Feb 29 00:00",
	} {
		schedule, err := Parse(with(CronProperty, message.String(expression)), 0, start)
		assert.NilError(t, err)
		job := Job{Schedule: schedule, Due: schedule.First(start)}
		first := time.UnixMilli(job.Due).Format(layout)
		assert.Assert(t, job.Advance(job.Due))
		assert.Equal(t, first+", "+time.UnixMilli(job.Due).Format(layout), want, expression)
	}
}

// Skipping to a time leaves a job as firing each earlier occurrence on time would have.
func TestSkipAgreesWithFiring(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		skipped := Job{Due: 60_000,
			Period: rapid.Int64Range(0, 50_000).Draw(t, "period"), Repeat: rapid.Uint64Range(0, 9).Draw(t, "repeat"),
			Cron: rapid.SampledFrom([]string{"", "* * * * *"}).Draw(t, "cron")}
		now := rapid.Int64Range(0, 400_000).Draw(t, "now")
		fired, wantMore := skipped, true
		for wantMore && fired.Due < now {
			wantMore = fired.Advance(fired.Due)
		}
		dropped, more := skipped.Skip(now)
		assert.Equal(t, more, wantMore)
		assert.Equal(t, dropped, fired.Past)
		assert.Equal(t, skipped, fired)
	})
}

func TestOnlyAJobWithAnEndHasALastDueTime(t *testing.T) {
	due, ends := (&Job{Due: 100, Past: 1, Period: 10, Repeat: 3}).LastDue()
	assert.Assert(t, ends && due == 120, due)
	for _, endless := range []Schedule{{Cron: "* * * * *"}, {Period: MaxWait, Repeat: 1 << 30}} {
		_, ends = (&Job{Schedule: endless}).LastDue()
		assert.Assert(t, !ends)
	}
}

func TestStoredForm(t *testing.T) {
	job := Job{
		ID: "job", Destination: message.NewTopic("news"), Due: 1 << 41, Past: 2, Sequence: 3, Size: 4,
		Delay: 5, Period: 6, Repeat: 7, Cron: "* * * * *",
	}
	read := func(data []byte) (Job, error) {
		r := fields.NewReader(data)
		return ReadJob(&r)
	}
	stored := job.Append(nil)
	got, err := read(stored)
	assert.NilError(t, err)
	assert.Equal(t, got, job)
	for length := range stored {
		_, err = read(stored[:length])
		assert.Assert(t, err != nil, "cut to %d bytes", length)
	}
	stored[0]++
	_, err = read(stored)
	assert.ErrorContains(t, err, "stored in format 2")
}
