package amqp

import "sync"

// credit is a producer's allowance. A unit is spent when a message starts to arrive, and comes back
// only when the broker has dealt with that message, so a producer whose sends wait for room runs out.
type credit struct {
	mu            sync.Mutex
	deliveryCount uint32
	left          uint32 // granted and not spent
	owed          uint32 // come back and not granted again
	due           bool   // a grant is in the outbox
}

// spend takes a unit, if there is one. If a grant has become due, the caller queues it.
func (c *credit) spend() (ok, grant bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.left == 0 {
		return false, false
	}
	c.left--
	c.deliveryCount++
	return true, c.becomesDue()
}

// refund gives a unit back. If a grant has become due, the caller queues it.
func (c *credit) refund() (grant bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.owed++
	return c.becomesDue()
}

// becomesDue compares with what is left, not with a fixed share: however many units of an anonymous
// link are tied up at one full destination, the others keep going round.
func (c *credit) becomesDue() bool {
	if c.due || c.owed == 0 || c.owed < c.left {
		return false
	}
	c.due = true
	return true
}

// grant hands out all that is owed, and returns what to tell the client.
func (c *credit) grant() (deliveryCount, left uint32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.left, c.owed, c.due = c.left+c.owed, 0, false
	return c.deliveryCount, c.left
}
