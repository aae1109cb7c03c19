package broker

import (
	"fmt"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/scheduler"
)

// jobRequest is a scheduled send that has passed its checks.
type jobRequest struct {
	schedule scheduler.Schedule
	message  *message.Message
}

func isForScheduler(m *message.Message) bool {
	return scheduler.Wanted(m) || scheduler.IsManagement(m.Destination)
}

// trySchedule is try for a send that isForScheduler.
func (b *Broker) trySchedule(r send) *shortage {
	if r.isRepeat() {
		b.confirmRepeatedJob(r)
		return nil
	}
	m := r.message
	err := b.checkScheduler()
	switch {
	case err != nil:
	case scheduler.IsManagement(m.Destination):
		err = b.manageJobs(r)
	default:
		var request jobRequest
		if request, err = b.checkJob(m); err != nil {
			break
		}
		if short := b.jobShortage(m.Destination); short != nil {
			return short
		}
		err = b.acceptJob(r, request)
	}
	if err != nil {
		r.refuse(err)
	}
	return nil
}

func (b *Broker) checkScheduler() error {
	if b.options.Scheduler.Off {
		return refuse(Invalid, `cannot schedule: this broker has schedulerSupport="false"`)
	}
	if err := b.jobs.mirror.fenced; err != nil {
		return refuse(Unavailable, "cannot schedule: %v", err)
	}
	return nil
}

func (b *Broker) checkJob(m *message.Message) (jobRequest, error) {
	schedule, err := scheduler.Parse(m, b.options.Scheduler.MaxRepeat, nowMillis())
	if err != nil {
		return jobRequest{}, refuse(Invalid, "%v", err)
	}
	placements, err := b.route(nil, m, nil)
	if err == nil {
		err = b.checkCopies(placements)
	}
	return jobRequest{schedule, m}, err
}

func (b *Broker) jobShortage(d message.Destination) *shortage {
	short := shortage{resource: jobSpace, limit: b.options.Scheduler.Limit}
	if int64(b.jobs.Len())*jobIndexBytes >= b.options.MemoryLimit {
		short = shortage{resource: memory, limit: b.options.MemoryLimit}
	} else if b.jobs.Bytes() < short.limit {
		return nil
	}
	// A job is in no queue yet, but its destination's policy says how its producer waits.
	return &shortage{short.resource, &queue{destination: d, policy: b.policyFor(d)}, short.limit}
}

func (b *Broker) acceptJob(r send, request jobRequest) error {
	if r.tx != nil {
		err := r.tx.charge(int64(r.message.Size()))
		if err == nil {
			r.tx.jobs = append(r.tx.jobs, request)
			r.note()
			r.confirm()
		}
		return err
	}
	if err := b.reserveJob(r.message.Size(), r.message.Destination); err != nil {
		return err
	}
	e := b.addJob(request)
	r.session.usedScheduler = true
	r.note()
	if r.posted {
		b.armAfterCommit(e) // nobody would hear that it was withdrawn
		return nil
	}
	b.afterMirror(func(err error) {
		if err == nil {
			b.arm(e)
			r.confirmNow()
			return
		}
		if b.jobs.At(e.Record) == e {
			b.finishJob(e)
		}
		if r.guard != nil {
			r.guard.revoke()
		}
		r.leaveInDoubt(err)
	})
	return nil
}

// confirmRepeatedJob waits for the job store as the first send did. If that one's job is withdrawn
// meanwhile, the repeat takes its place.
func (b *Broker) confirmRepeatedJob(r send) {
	if r.tx != nil || r.posted {
		r.confirm()
		return
	}
	r.session.usedScheduler = true
	b.afterCaughtUp(func(err error) {
		switch {
		case err != nil:
			r.leaveInDoubt(err)
		case r.isRepeat():
			r.confirmNow()
		case !r.session.closed:
			b.admit(r)
		}
	})
}

// leaveInDoubt answers with no *Error: the job store may hold the job, and another region may load it.
func (r *send) leaveInDoubt(cause error) {
	if !r.session.closed {
		r.done(fmt.Errorf("the job store did not confirm the scheduled message, which may or may not be delivered: %w", cause))
	}
}

// confirmNow is for a send whose answer has waited already, perhaps past the end of its session.
func (r *send) confirmNow() {
	if !r.posted && !r.session.closed {
		r.done(nil)
	}
}

func (b *Broker) reserveJob(size int, d message.Destination) error {
	return b.reserveBytes(maxJobRecordBytes(size, d))
}

func maxJobRecordBytes(size int, d message.Destination) int {
	return size + 2*len(d.Name) + scheduler.MaxCronBytes
}

// checkJobs does all that can fail for a transaction's jobs.
func (tx *Transaction) checkJobs() error {
	if len(tx.jobs) == 0 {
		return nil
	}
	b := tx.session.broker
	if err := b.checkScheduler(); err != nil {
		return err
	}
	return b.reserveBytes(int(tx.bytes))
}

// commitJobs adds a transaction's jobs to its atomic group, and returns done made to wait for the job
// store. The journal alone decides the outcome, so a job store that fails only delays the answer.
func (tx *Transaction) commitJobs(done func(error)) func(error) {
	s := tx.session
	if len(tx.jobs) == 0 {
		return done
	}
	for _, request := range tx.jobs {
		s.broker.armAfterCommit(s.broker.addJob(request))
	}
	s.usedScheduler = true
	confirm := s.afterJobs(func() { done(nil) })
	return func(error) { confirm() }
}
