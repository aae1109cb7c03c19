package broker

import "time"

// displaceTimeout bounds the wait for a displaced connection to end.
const displaceTimeout = 5 * time.Second

// displace ends the session of a client that has come back on a new connection before the old one was
// seen to be dead. It releases the mutex while it waits.
func (b *Broker) displace(client Client) {
	old := b.sessions[client.ID]
	if old == nil || client.Token == "" || old.client.Token != client.Token || old.client.User != client.User {
		return
	}
	old.client.Displaced()
	b.unlock()
	defer b.mu.Lock()
	select {
	case <-old.gone:
	case <-time.After(displaceTimeout):
	}
}
