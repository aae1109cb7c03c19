package client

import (
	"sync"

	goamqp "github.com/Azure/go-amqp"
)

// manualCredit is the goamqp.ReceiverOptions.Credit that leaves link credit to the caller.
const manualCredit = -1

// A creditWindow replenishes a link's credit only once it is used up, so that no delivery is in
// flight when the broker handles the flow frame. It is for a dialect with exceedsCredit. go-amqp
// replenishes earlier, and one excess delivery underflows its counter and stalls the link.
// A nil creditWindow leaves the credit to go-amqp.
type creditWindow struct {
	link *goamqp.Receiver

	mu sync.Mutex
	// unusedCredit is issued and not yet consumed. freeSlots is the prefetch
	// less unusedCredit and the number of unsettled deliveries.
	unusedCredit, freeSlots int
}

// update records deliveries that arrived and prefetch slots that became free.
func (w *creditWindow) update(receivedCount, freedCount int) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unusedCredit -= receivedCount
	w.freeSlots += freedCount
	if w.unusedCredit <= 0 && w.freeSlots > 0 {
		_ = w.link.IssueCredit(uint32(w.freeSlots)) // Fails only without manualCredit, or during a drain.
		w.unusedCredit, w.freeSlots = w.freeSlots, 0
	}
}
