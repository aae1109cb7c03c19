package main

import (
	"fmt"
	"slices"
	"time"
)

// A defect is a value of the environment variable DEFECT.
type defect string

const (
	noDefect defect = "none"

	// After a restart, unacknowledged messages are redelivered behind reorderDistance newer ones.
	reorderedRedelivery defect = "reordered-redelivery"
	// After a restart, unacknowledged messages are redelivered defectDelay late. Newer ones do not wait.
	slowRedelivery defect = "slow-redelivery"
	// After a restart, unacknowledged messages are discarded.
	lostRedelivery defect = "lost-redelivery"
	// After a restart, the port opens defectDelay late.
	slowRestart defect = "slow-restart"
	// Every start but the first ends with exit status 1.
	exitOnRestart defect = "exit-on-restart"
	// After a restart, sends are confirmed and nothing is dispatched.
	noDispatchAfterRestart defect = "no-dispatch-after-restart"
	// The process runs and never opens its port, like a standby that never takes over.
	neverListen defect = "never-listen"

	// Once a consumer has left with unacknowledged messages, each batch of reorderDistance is dispatched in reverse.
	reversedAfterReconnect defect = "reversed-after-reconnect"

	// One message in defectPeriod is delivered with another value in changedHeaderName.
	changedHeader defect = "changed-header"
	// One message in defectPeriod is delivered again after its acknowledgement.
	duplicateDelivery defect = "duplicate-delivery"
	// One send in defectPeriod is stored, and if it asks for a receipt, its connection is closed instead. STOMP permits that.
	droppedReceipt defect = "dropped-receipt"
)

const (
	defectDelay       = 5 * time.Second
	defectPeriod      = 50
	reorderDistance   = 10
	changedHeaderName = "tenant"
)

func parseDefect(name string) (defect, error) {
	known := []defect{
		noDefect, reorderedRedelivery, slowRedelivery, lostRedelivery, slowRestart, exitOnRestart,
		noDispatchAfterRestart, neverListen, reversedAfterReconnect, changedHeader, duplicateDelivery, droppedReceipt,
	}
	if !slices.Contains(known, defect(name)) {
		return "", fmt.Errorf("DEFECT is %q, but must be one of %v", name, known)
	}
	return defect(name), nil
}
