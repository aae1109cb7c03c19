package message

import (
	"encoding/binary"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
)

// Forwarding is what a message that travels between brokers knows of its journey. Brokers are named by
// their store's id, which a failover does not change.
type Forwarding struct {
	// Onward are the brokers that it has still to reach.
	Onward []string
	// Crossed are the brokers that it has left.
	Crossed []string
	// Arrived says that it is for the broker that holds it, and not only passing through.
	Arrived bool
	// Seen says that a consumer on another broker may have had it.
	Seen bool
}

func (f *Forwarding) append(out []byte) []byte {
	out = fields.AppendTexts(fields.AppendTexts(out, f.Onward), f.Crossed)
	return binary.AppendUvarint(out, fields.Bit(f.Arrived)|fields.Bit(f.Seen)<<1)
}

func readForwarding(r *fields.Reader) *Forwarding {
	f := &Forwarding{Onward: r.Texts(), Crossed: r.Texts()}
	flags := r.Uint()
	f.Arrived, f.Seen = flags&1 != 0, flags&2 != 0
	return f
}
