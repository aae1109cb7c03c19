package broker

import "time"

// ackCommitDelay is how long an acknowledgement that nobody waits for may wait for another commit to
// include it. Each one that a crash loses is a repeated delivery, which the Java failover client
// dead-letters. Committing at once would instead put a sync ahead of a lone producer's next send.
const ackCommitDelay = 2 * time.Millisecond

// ackCommit starts a commit for acknowledgements that no other commit has included.
type ackCommit struct {
	timer       *timer
	isScheduled bool
}

func (b *Broker) scheduleAckCommit() {
	a := &b.ackCommit
	switch {
	case a.isScheduled:
	case a.timer == nil:
		a.timer = b.after(ackCommitDelay, b.commitAcks)
	default:
		a.timer.Reset(ackCommitDelay)
	}
	a.isScheduled = true
}

func (b *Broker) commitAcks() {
	switch a := &b.ackCommit; {
	case !a.isScheduled:
	case b.committing: // the sends that this commit confirms are likely to start the next
		a.timer.Reset(ackCommitDelay)
	default:
		b.afterCommit(func() {})
	}
}

// cancel is called when a commit starts, since it includes all earlier acknowledgements.
func (a *ackCommit) cancel() {
	if a.isScheduled {
		a.isScheduled = false
		a.timer.Stop()
	}
}
