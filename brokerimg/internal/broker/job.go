package broker

import (
	"fmt"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/scheduler"
)

// Scheduler configures scheduled messages.
type Scheduler struct {
	// Off refuses scheduled sends. Jobs that exist are kept, and do not fire.
	Off       bool
	MaxRepeat int
	// Limit bounds the bytes of the jobs' messages.
	Limit int64
	// DropOverdue drops the occurrences that fell due before their job was loaded.
	DropOverdue bool
	// Store, if set, is kept as a copy of the journal's jobs. It serves one term.
	Store scheduler.Store
}

// JobStats describes the scheduler. The counts of events start when the broker becomes active.
type JobStats struct {
	Pending        int
	Bytes          int64
	Fired, Dropped uint64
	// Loaded counts the jobs that came from the job store, and not from the journal.
	Loaded uint64
	// Unsynced counts the changes that the job store has yet to take.
	Unsynced int
	// StoreReady says that this broker owns the job store, and has loaded it.
	StoreReady bool
}

// A job is one record in looseTable, which each firing replaces or deletes in the same atomic group
// as it enqueues the message.
//
//	type      meta after the type        body
//	job       the job's stored form      message
//	finished  jobID pastOccurrences
//
// With a job store, a finished record stands in for the job until the store has let go of it, so that
// the next term does not load it again.
const (
	jobRecord = iota + 10
	finishedRecord
)

// jobIndexBytes is the memory that one job takes. Jobs together may take as much as MemoryLimit.
const jobIndexBytes = 400

// jobs is the scheduler's state.
type jobs struct {
	*scheduler.Table
	totals   JobStats
	began    int64
	idPrefix string // of the jobs made in this term
	browsing int

	timer   *timer
	timerAt int64 // 0 if the timer is not set
	firing  bool  // a round is waiting for its commit, after which the next one runs
	// droppedLogged and waitLogged keep the log to one line for each episode.
	droppedLogged uint64
	waitLogged    bool

	mirror mirror
}

func (r *Recovery) putJob(record, recordType uint64, reader *fields.Reader) (err error) {
	e := &scheduler.Entry{Record: record, Finished: recordType == finishedRecord}
	if e.Finished {
		e.ID, e.Past = reader.Text(), reader.Uint()
	} else if e.Job, err = scheduler.ReadJob(reader); err != nil {
		return err
	}
	r.jobs.Put(e)
	r.jobs.Arm(e)
	return reader.Err()
}

// adoptJobs takes over the recovered jobs, as a rule without looking at any.
func (b *Broker) adoptJobs(r *Recovery) {
	j := &b.jobs
	j.Table, j.began, j.idPrefix = r.jobs, nowMillis(), b.id+"-job:1:"
	if !b.options.Scheduler.Off {
		j.mirror.store = b.options.Scheduler.Store
	}
	unmirrored := b.options.Scheduler.Store == nil && j.Finished() > 0
	if r.discard || unmirrored {
		for e := range j.From(0) {
			if (e.Finished && unmirrored) || (!e.Finished && r.discard) {
				b.eraseJob(e.Record)
				b.seal()
			}
		}
	}
	if b.options.Scheduler.Off && j.Len() > j.Finished() {
		b.log.Warn("the scheduler is off, so its jobs are kept and do not fire", "jobs", j.Len()-j.Finished())
	}
	b.setJobTimer()
}

func (b *Broker) addJob(request jobRequest) *scheduler.Entry {
	m, record := request.message, b.nextID()
	// Rounded up, so that no job is early.
	now := time.Now().Add(time.Millisecond - 1).UnixMilli()
	return b.putJob(record, scheduler.Job{
		ID: fmt.Sprint(b.jobs.idPrefix, record), Destination: m.Destination, Schedule: request.schedule,
		Due: request.schedule.First(now), Sequence: record, Size: uint32(m.Size()),
	}, m)
}

// putJob writes a job to the journal, and later to the job store. It is not yet armed.
func (b *Broker) putJob(record uint64, job scheduler.Job, m *message.Message) *scheduler.Entry {
	b.jobs.mirror.noteChanged(record)
	return b.writeJob(&scheduler.Entry{Job: job, Record: record}, m)
}

func (b *Broker) writeJob(e *scheduler.Entry, m *message.Message) *scheduler.Entry {
	b.put(looseKey(e.Record), func(out []byte) []byte { return e.Append(append(out, jobRecord)) }, m)
	b.jobs.Put(e)
	return e
}

// finishJob ends a job that has fired for the last time, or is removed.
func (b *Broker) finishJob(e *scheduler.Entry) {
	b.hasFreed = true
	if b.jobs.mirror.store == nil {
		b.eraseJob(e.Record)
		return
	}
	b.put(looseKey(e.Record), func(out []byte) []byte {
		return fields.AppendUints(fields.AppendText(append(out, finishedRecord), e.ID), e.Past)
	}, nil)
	b.jobs.Put(&scheduler.Entry{ID: e.ID, Past: e.Past, Record: e.Record, Finished: true})
	b.jobs.mirror.noteFinished(e.ID)
}

func (b *Broker) eraseJob(record uint64) {
	b.erase(looseKey(record))
	b.jobs.Delete(record)
}

func (b *Broker) jobStats() JobStats {
	j := &b.jobs
	stats := j.totals
	stats.Pending, stats.Bytes = j.Len()-j.Finished(), j.Bytes()
	stats.Unsynced = len(j.mirror.changed.items) + len(j.mirror.finished.items)
	stats.StoreReady = j.mirror.loaded && j.mirror.outage == nil
	return stats
}
