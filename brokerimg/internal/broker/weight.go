package broker

import "github.com/mqchaos/mqchaos/brokerimg/internal/message"

// Counting consumers does not bound their memory, since a selector takes many times its text. So they
// are also weighed.
const (
	maxSelectorWeight = 12 << 20
	// minConsumerBytes is the room for consumers on a broker with little memory.
	minConsumerBytes = 64 << 20
)

// weight estimates the memory of a consumer.
func (r *Subscription) weight(parts []message.Destination) int64 {
	const consumerBytes, partBytes = 1024, 128
	return int64(consumerBytes + partBytes*len(parts) + len(r.Destination.Name) + r.Selector.Weight())
}

// checkWeight leaves most of the room to other sessions, whatever one does. Durable subscriptions have
// room of their own, since they keep it when their client has gone.
func (s *Session) checkWeight(request *Subscription, parts []message.Destination) error {
	b := s.broker
	weight, limit := request.weight(parts), max(b.options.MemoryLimit/2, minConsumerBytes)
	stored := b.durables[durableName{s.client.ID, request.DurableName}]
	// What is stored can always be opened again, or its messages would be out of reach.
	reopens := stored != nil && stored.subscription.selector.String() == request.Selector.String()
	switch {
	case reopens:
	case request.Selector.Weight() > maxSelectorWeight:
		return refuse(Invalid, "invalid selector: compiled, it would take more than %d bytes", maxSelectorWeight)
	case len(request.DurableName) > message.MaxNameBytes:
		return refuse(Invalid, "the name of a durable subscription may have %d bytes", message.MaxNameBytes)
	case s.consumerBytes+weight > limit/4:
		return refuse(NoRoom, "the connection's consumers and selectors have their limit of %d bytes", limit/4)
	case b.consumerBytes+weight > limit:
		return refuse(NoRoom, "the broker's consumers and selectors have their limit of %d bytes", limit)
	case request.DurableName != "" && b.durableBytes+weight > limit:
		return refuse(NoRoom, "the selectors of durable subscriptions have their limit of %d bytes", limit)
	}
	return nil
}

func (c *Consumer) weigh(sign int64) {
	c.session.consumerBytes += sign * c.weight
	c.session.broker.consumerBytes += sign * c.weight
}
