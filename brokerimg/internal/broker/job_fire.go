package broker

import (
	"errors"
	"fmt"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/scheduler"
)

const (
	// jobRoundBytes bounds the jobs that are handled in one hold of the mutex, and share one sync or
	// one call to the job store. Each counts for at least 1 KiB.
	jobRoundBytes = 1 << 20
	// jobRetry is how often, in milliseconds, a job looks for room.
	jobRetry = 20
	// maxJobSleep is how late, in milliseconds, a step of the wall clock can make a job.
	maxJobSleep = 5000
)

func (b *Broker) arm(e *scheduler.Entry) {
	b.jobs.Arm(e)
	b.setJobTimer()
}

// armAfterCommit waits because a job's message is read back from the journal.
func (b *Broker) armAfterCommit(e *scheduler.Entry) { b.afterCommit(func() { b.arm(e) }) }

func (b *Broker) mayFire() bool { return !b.options.Scheduler.Off && b.jobs.mirror.fenced == nil }

func (b *Broker) setJobTimer() {
	j, now := &b.jobs, nowMillis()
	at, found := j.NextDue()
	if j.HasParked() && (!found || at > now+jobRetry) {
		at, found = now+jobRetry, true
	}
	at = min(at, now+maxJobSleep)
	if !found || j.firing || !b.mayFire() || (j.timerAt != 0 && j.timerAt <= at) {
		return
	}
	j.timerAt = at
	delay := time.Until(time.UnixMilli(at))
	if j.timer != nil {
		j.timer.Reset(delay)
		return
	}
	j.timer = b.after(delay, func() {
		if j.timerAt = 0; !j.firing {
			b.fireRound()
		}
	})
}

// fireRound fires some of the jobs that are due. The next round follows this one's commit, so a flood
// of jobs goes at the pace of the disk and takes turns with the clients.
func (b *Broker) fireRound() {
	j, now, spent := &b.jobs, nowMillis(), 0
	for e := range j.Due(now) {
		if spent >= jobRoundBytes || !b.mayFire() || b.stopped() {
			break
		}
		if err := b.fire(e, now); err == nil {
			spent += int(e.Size)
		} else if !j.waitLogged {
			j.waitLogged = true
			b.log.Warn("scheduled messages are due and have to wait", "to", e.Destination.String(), "reason", err)
		}
		b.seal()
	}
	if j.firing = spent > 0; j.firing {
		b.afterCommit(b.fireRound)
		return
	}
	j.waitLogged = j.HasParked()
	b.logDropped()
	b.setJobTimer()
}

// fire delivers a job's next occurrence and moves the job on, in one atomic group. After an error
// nothing has changed.
func (b *Broker) fire(e *scheduler.Entry, now int64) error {
	m, err := b.readJob(e)
	if err != nil {
		return err
	}
	next := e.Job
	if b.options.Scheduler.DropOverdue && e.Due < b.jobs.began && e.Record <= b.store.LastID() {
		dropped, more := next.Skip(b.jobs.began)
		if more {
			if err := b.reserveMove(maxJobRecordBytes(int(e.Size), e.Destination)); err != nil {
				return err
			}
		}
		b.jobs.totals.Dropped += dropped
		b.moveOn(e, next, more, m)
		return nil
	}
	more := next.Advance(now)
	if more {
		// For the job and what it delivers.
		if err := b.reserveMove(maxJobRecordBytes(2*int(e.Size), e.Destination)); err != nil {
			return err
		}
	}
	if series, starts := e.Series(); starts {
		b.armAfterCommit(b.addJob(jobRequest{series, m}))
	} else if err := b.deliverOwn(e.Occurrence(m, now)); err == nil {
		b.jobs.totals.Fired++
	} else if CodeOf(err) == NotFound {
		more = false // a temporary destination never comes back
	} else {
		return err
	}
	b.moveOn(e, next, more, m)
	return nil
}

func (b *Broker) moveOn(e *scheduler.Entry, next scheduler.Job, more bool, m *message.Message) {
	if more {
		b.armAfterCommit(b.putJob(e.Record, next, m))
	} else {
		b.finishJob(&scheduler.Entry{Job: next, Record: e.Record})
	}
}

// deliverOwn sends a message that has no producer to wait for room.
func (b *Broker) deliverOwn(m *message.Message) error {
	var buffer [1]placement
	placements, err := b.routeAccepted(buffer[:0], m, nil)
	if err != nil {
		return err
	}
	if short := b.shortageFor(placements); short != nil {
		return errors.New(short.String())
	}
	if err = b.reserveMove(b.countJournalBytes(placements)); err == nil {
		b.placeAll(placements)
	}
	return err
}

// readJob returns the message of a job whose record is committed. An error has stopped the broker.
func (b *Broker) readJob(e *scheduler.Entry) (*message.Message, error) {
	m, err := b.read(e.Record, nil)
	if err != nil {
		b.end(fmt.Errorf("scheduled job %s: %w", e.ID, err))
	}
	return m, err
}

func (b *Broker) logDropped() {
	if j := &b.jobs; j.totals.Dropped > j.droppedLogged {
		b.log.Warn("dropped overdue scheduled messages, as the filter asks", "dropped", j.totals.Dropped-j.droppedLogged)
		j.droppedLogged = j.totals.Dropped
	}
}
