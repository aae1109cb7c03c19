package broker

import (
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/scheduler"
)

// MaxJobBrowses bounds the BROWSE commands that are being answered at one time.
const MaxJobBrowses = 16

// manageJobs takes a command. As in ActiveMQ, it is no part of any transaction that it was sent in. It
// reaches only the jobs whose destination the session may read, or to remove them, write.
func (b *Broker) manageJobs(r send) error {
	command, err := scheduler.ParseCommand(r.message)
	if err != nil {
		return refuse(Invalid, "%v", err)
	}
	r.session.usedScheduler = true
	b.afterLoad(func(err error) {
		switch {
		case err != nil:
			err = refuse(Unavailable, "the jobs have not been loaded from the job store: %v", err)
		case command.Action == scheduler.Browse:
			err = b.browseJobs(r, command)
		default:
			b.removeJobs(r, command)
		}
		if err != nil && !r.session.closed {
			r.refuse(err)
		}
	})
	return nil
}

// removeJobs is confirmed once the journal has it, even if the job store has to catch up later.
func (b *Broker) removeJobs(r send, command scheduler.Command) {
	for _, e := range b.jobs.Select(command) {
		if r.session.checkWrite(e.Destination) == nil {
			b.finishJob(e)
			b.seal()
		}
	}
	b.afterMirror(func(error) { r.confirmNow() })
}

func (b *Broker) browseJobs(r send, command scheduler.Command) error {
	if b.jobs.browsing >= MaxJobBrowses {
		return refuse(NoRoom, "the broker is answering its limit of %d BROWSE commands", MaxJobBrowses)
	}
	replyTo := r.message.ReplyTo
	if err := r.session.checkWrite(replyTo); err != nil {
		return err
	}
	if _, err := b.route(nil, &message.Message{Destination: replyTo}, nil); err != nil {
		return err
	}
	entries := slices.DeleteFunc(b.jobs.Select(command), func(e *scheduler.Entry) bool { return !r.session.mayRead(e.Destination) })
	slices.SortFunc(entries, scheduler.Compare)
	b.jobs.browsing++
	b.afterCommit(func() {
		r.confirmNow()
		b.browseRound(r.session, replyTo, entries)
	})
	return nil
}

// browseRound sends copies of some of the jobs, and arranges for the rest. It waits for room for as
// long as the session that asked is open.
func (b *Broker) browseRound(s *Session, replyTo message.Destination, entries []*scheduler.Entry) {
	rest := func() { b.browseRound(s, replyTo, entries) }
	for spent := 0; len(entries) > 0; entries = entries[1:] {
		if spent >= jobRoundBytes {
			b.afterCommit(rest)
			return
		}
		e := b.jobs.At(entries[0].Record)
		if e == nil || e.Finished {
			continue
		}
		m, err := b.readJob(e)
		if err != nil {
			return
		}
		if err = b.deliverOwn(b.browsedCopy(e, m, replyTo)); err == nil {
			spent += int(e.Size)
		} else if s.closed || CodeOf(err) == NotFound {
			break
		} else {
			b.after(jobRetry*time.Millisecond, rest)
			return
		}
	}
	b.jobs.browsing--
}

func (b *Broker) browsedCopy(e *scheduler.Entry, m *message.Message, replyTo message.Destination) *message.Message {
	m = m.Clone()
	m.ID, m.Type, m.Persistent, m.Expiration = b.nextMessageID(), "Advisory", false, 0
	m.Destination, m.OriginalDestination = replyTo, m.Destination
	m.SetProperty(scheduler.IDProperty, message.String(e.ID))
	return m
}
