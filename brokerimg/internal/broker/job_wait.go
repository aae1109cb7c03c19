package broker

import (
	"cmp"
	"time"
)

// JobStorePatience is how long a request waits for a job store that is failing. The request fails
// with the first call to the store that fails after that.
const JobStorePatience = 2 * time.Second

// mirrorWait is a request that waits for the job store to reach those places in the outboxes.
type mirrorWait struct {
	changed, finished int
	since             time.Time
	then              func(error)
}

// afterMirror is afterCommit that also waits for the job store to take every change so far. If it
// does not in time, then gets the reason.
func (b *Broker) afterMirror(then func(error)) {
	m := &b.jobs.mirror
	w := mirrorWait{m.changed.end(), m.finished.end(), time.Now(), then}
	if m.isCurrent() || m.fenced != nil {
		b.answer(w, m.fenced)
	} else {
		m.waiting = append(m.waiting, w)
	}
}

// afterLoad runs then once the journal has all the jobs of the job store.
func (b *Broker) afterLoad(then func(error)) {
	if m := &b.jobs.mirror; m.store == nil || m.loaded {
		then(nil)
	} else if m.fenced != nil {
		then(m.fenced)
	} else {
		m.loading = append(m.loading, mirrorWait{since: time.Now(), then: then})
	}
}

// afterCaughtUp is afterMirror that also covers the jobs of earlier terms.
func (b *Broker) afterCaughtUp(then func(error)) {
	b.afterLoad(func(loadErr error) {
		b.afterMirror(func(err error) { then(cmp.Or(loadErr, err)) })
	})
}

// afterJobs returns done made to wait for the job store, if the session has given that any work.
func (s *Session) afterJobs(done func()) func() {
	b := s.broker
	return func() {
		if !s.usedScheduler || b.jobs.mirror.store == nil {
			done()
			return
		}
		b.afterCaughtUp(func(error) {
			if !s.closed {
				done()
			}
		})
	}
}

func (b *Broker) answer(w mirrorWait, err error) { b.afterCommit(func() { w.then(err) }) }

// answerWhile answers the waits at the front of a list that meet the condition.
func (b *Broker) answerWhile(waits *[]mirrorWait, err error, condition func(mirrorWait) bool) {
	for len(*waits) > 0 && condition((*waits)[0]) {
		b.answer((*waits)[0], err)
		(*waits)[0], *waits = mirrorWait{}, (*waits)[1:]
	}
}

func (b *Broker) answerMirrored() {
	m := &b.jobs.mirror
	b.answerWhile(&m.waiting, nil, func(w mirrorWait) bool { return w.changed <= m.changed.done && w.finished <= m.finished.done })
}
