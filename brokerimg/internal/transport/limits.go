package transport

import "time"

// MaxGreetingBytes bounds an AMQP or OpenWire frame until the client has logged in. Such a frame is
// read in place, so a stranger costs nothing beyond the connection's buffers.
const MaxGreetingBytes = 16 << 10

// Limits bound the connections of one connector. Start from DefaultLimits.
type Limits struct {
	MaxConnections  int
	MaxMessageBytes int
	// ConnectTimeout is how long a client has to finish its protocol's handshake.
	ConnectTimeout time.Duration
	// IdleTimeout is how long an AMQP client may stay silent; 0 is for ever.
	IdleTimeout time.Duration
	// MaxInactivity is the longest silence that the broker agrees with an OpenWire client; 0 is for ever.
	MaxInactivity time.Duration
	// HeartBeatGrace is how many of its heart-beat intervals a STOMP client may stay silent.
	HeartBeatGrace float64
	// DefaultHeartBeat stands in for the heart-beat header of a STOMP client that sends none: how
	// often the client sends, and how often it wants to receive.
	DefaultHeartBeat [2]time.Duration
	AMQPFrameBytes   int
	// ProducerCredit is how many messages an AMQP sender may have in flight on a link.
	ProducerCredit int
}

// DefaultLimits returns the limits of a connector whose configuration says nothing. Configuration
// cannot raise MaxMessageBytes or lower HeartBeatGrace.
func DefaultLimits() Limits {
	return Limits{
		MaxConnections:  10000,
		MaxMessageBytes: 100 << 20,
		ConnectTimeout:  10 * time.Second,
		IdleTimeout:     30 * time.Second,
		MaxInactivity:   30 * time.Second,
		HeartBeatGrace:  1.5,
		AMQPFrameBytes:  128 << 10,
		ProducerCredit:  1000,
	}
}
