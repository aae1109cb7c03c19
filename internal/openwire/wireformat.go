package openwire

import (
	"fmt"
	"time"
)

// The versions of the protocol that the codec speaks.
const (
	MinVersion = 10
	MaxVersion = 12
)

const magic = "ActiveMQ"

// WireFormatInfo is the first frame from each side. Each then takes the lower of the two versions and
// of the two durations, and only the encodings that both offered. This codec offers none.
type WireFormatInfo struct {
	Header  // not on the wire
	Version int32
	// MaxInactivity is how long a side may stay silent; 0 is for ever.
	MaxInactivity time.Duration
	// MaxFrameBytes, if positive, lets a Java client refuse an oversized message before sending it.
	MaxFrameBytes                 int64
	ProviderName, ProviderVersion string
}

// Agree returns how long either side may stay silent, given the peer's offer.
func (w *WireFormatInfo) Agree(peer *WireFormatInfo) (time.Duration, error) {
	if peer.Version < MinVersion {
		return 0, fmt.Errorf("OpenWire version %d is too old: the oldest supported is %d, of ActiveMQ 5.9", peer.Version, MinVersion)
	}
	return max(0, min(w.MaxInactivity, peer.MaxInactivity)), nil
}

func (*WireFormatInfo) kind() byte { return kindWireFormatInfo }

func (w *WireFormatInfo) code(c *coder) {
	var options []byte
	if !c.reading {
		c.data = append(c.data, magic...)
		options, c.err = AppendMap(nil, w.options())
	} else if string(c.take(len(magic))) != magic {
		c.failf("type %d lacks the protocol's signature", kindWireFormatInfo)
	}
	c.int32(&w.Version)
	c.bytes(&options)
	if c.reading && c.err == nil {
		c.err = w.setOptions(options)
	}
}

// options must have exactly these types, since Java casts them.
func (w *WireFormatInfo) options() []Entry {
	no, millis := Value{Type: Bool}, Value{Type: Long, Integer: w.MaxInactivity.Milliseconds()}
	return []Entry{
		{"TightEncodingEnabled", no},
		{"CacheEnabled", no},
		{"StackTraceEnabled", no},
		{"SizePrefixDisabled", no},
		{"TcpNoDelayEnabled", Value{Type: Bool, Integer: 1}},
		{"MaxInactivityDuration", millis},
		{"MaxInactivityDurationInitalDelay", Value{Type: Long, Integer: millis.Integer / 3}}, // spelt so on the wire
		{"MaxFrameSize", Value{Type: Long, Integer: w.MaxFrameBytes}},
		{"ProviderName", Value{Type: String, Text: w.ProviderName}},
		{"ProviderVersion", Value{Type: String, Text: w.ProviderVersion}},
	}
}

func (w *WireFormatInfo) setOptions(encoded []byte) error {
	const longest = int64(365 * 24 * time.Hour / time.Millisecond) // keeps a Duration from overflowing
	options, err := DecodeMap(nil, encoded)
	for _, option := range options {
		switch value := option.Value; option.Name {
		case "MaxInactivityDuration":
			w.MaxInactivity = time.Duration(min(max(value.Integer, 0), longest)) * time.Millisecond
		case "MaxFrameSize":
			w.MaxFrameBytes = value.Integer
		case "ProviderName":
			w.ProviderName = value.Text
		case "ProviderVersion":
			w.ProviderVersion = value.Text
		}
	}
	return err
}
