package scheduler

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// Job is a scheduled message without its content.
type Job struct {
	// ID is unique among all stores, and stays the same when the job moves to another.
	ID          string
	Destination message.Destination
	Schedule
	Due int64
	// Past counts the occurrences that were delivered or dropped.
	Past uint64
	// Sequence orders the jobs that are due in the same millisecond.
	Sequence uint64
	// Size is that of the message.
	Size uint32
}

// Advance moves on from an occurrence that fired at now, and reports whether there is another. What
// remains is paced from now, so a late job never fires in a burst.
func (j *Job) Advance(now int64) (more bool) {
	j.Past++
	if j.Cron != "" {
		j.Due, more = j.ticks().after(now)
		return more
	}
	j.Due = now + j.Period
	return j.Past <= j.Repeat
}

// Skip drops the occurrences that were due before now, and reports whether there is another.
func (j *Job) Skip(now int64) (dropped uint64, more bool) {
	more = true
	if j.Cron != "" {
		for ticks := j.ticks(); more && j.Due < now; dropped++ {
			j.Due, more = ticks.after(j.Due)
		}
	} else if j.Due < now {
		dropped = j.left()
		if j.Period > 0 {
			dropped = min(dropped, uint64((now-j.Due-1)/j.Period)+1)
		}
		j.Due += int64(dropped) * j.Period
		more = dropped < j.left()
	}
	j.Past += dropped
	return dropped, more
}

func (j *Job) left() uint64 { return j.Repeat + 1 - j.Past }

// LastDue returns when the last occurrence is due, unless there is no end in sight.
func (j *Job) LastDue() (due int64, ends bool) {
	if j.Cron != "" || (j.Period > 0 && j.left()-1 > uint64(MaxWait/j.Period)) {
		return 0, false
	}
	return j.Due + int64(j.left()-1)*j.Period, true
}

// Occurrence returns what the job delivers when it fires at now. m is the message that was sent.
func (j *Job) Occurrence(m *message.Message, now int64) *message.Message {
	m = m.Clone()
	m.Properties = slices.DeleteFunc(m.Properties, func(p message.Property) bool {
		return p.Name == DelayProperty || p.Name == PeriodProperty || p.Name == RepeatProperty || p.Name == CronProperty
	})
	m.SetProperty(IDProperty, message.String(j.ID))
	if j.Cron != "" || j.Repeat > 0 {
		// The same in every region, so that a consumer can tell a repeat from a duplicate.
		m.ID = j.ID + ":" + strconv.FormatUint(j.Past+1, 10)
	}
	if life := m.Expiration - m.Timestamp; m.Expiration != 0 && life > 0 {
		m.Timestamp, m.Expiration = now, now+min(life, math.MaxInt64-now)
	}
	return m
}

// The stored form of a job, in which numbers are varints and text has a length before it:
//
//	version past size due sequence delay period repeat cron id destination
const formatVersion = 1

// SummaryBytes is how much of a job's stored form ReadSummary may need.
const SummaryBytes = 3 * binary.MaxVarintLen64

// Append appends the job's stored form to out.
func (j *Job) Append(out []byte) []byte {
	out = fields.AppendUints(out, formatVersion, j.Past, uint64(j.Size), uint64(j.Due), j.Sequence, uint64(j.Delay), uint64(j.Period), j.Repeat)
	return j.Destination.Append(fields.AppendText(fields.AppendText(out, j.Cron), j.ID))
}

// Summary is enough of a job to tell whether a copy of it is up to date.
type Summary struct {
	ID   string
	Past uint64
	Size uint32
}

// ReadSummary reads the start of what Append wrote. It leaves ID empty.
func ReadSummary(r *fields.Reader) (Summary, error) {
	if version := r.Uint(); version != formatVersion {
		return Summary{}, fmt.Errorf("a scheduled job is stored in format %d; this broker reads format %d", version, formatVersion)
	}
	return Summary{Past: r.Uint(), Size: uint32(r.UpTo(math.MaxUint32))}, r.Err()
}

// ReadJob reads what Append wrote.
func ReadJob(r *fields.Reader) (Job, error) {
	summary, err := ReadSummary(r)
	if err != nil {
		return Job{}, err
	}
	j := Job{
		Past: summary.Past, Size: summary.Size, Due: int64(r.UpTo(math.MaxInt64 / 2)), Sequence: r.Uint(),
		Delay: int64(r.UpTo(MaxWait)), Period: int64(r.UpTo(MaxWait)), Repeat: r.UpTo(math.MaxInt32), Cron: r.Text(),
		ID: r.Text(), Destination: message.ReadDestination(r),
	}
	if j.Cron != "" {
		_, err = parseCron(j.Cron)
	}
	if err != nil || (j.Cron == "" && j.Past > j.Repeat) {
		r.Fail()
	}
	return j, r.Err()
}
