package bridge

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/openwire/convert"
	"github.com/mqchaos/mqchaos/internal/openwire"
	"github.com/mqchaos/mqchaos/internal/rabbit"
)

const (
	// MaxInflatedBytes bounds a body once it is decompressed.
	MaxInflatedBytes = 64 << 20
	// MaxHeaderBytes bounds a message's properties. They must share one frame, which RabbitMQ limits to
	// 128 KiB by default, and a larger one costs the whole connection.
	MaxHeaderBytes = 120 << 10
	// maxTTLMillis is ten years. RabbitMQ closes the channel over a longer TTL (rabbit_misc:check_expiry).
	maxTTLMillis = 315_360_000_000
)

// An outlet is a <bridge> element.
type outlet struct {
	route rabbit.Route
	gzip  bool
}

func (*outlet) publishes() bool { return true }

var contentTypes = map[message.BodyKind]string{
	message.TextBody:   "text/plain",
	message.MapBody:    "application/json",
	message.StreamBody: "application/json",
	message.ObjectBody: "application/x-java-serialized-object",
}

// translate returns what to publish. An error means that the message can never be published.
func (o *outlet) translate(wire *openwire.Message) (p amqp.Publishing, err error) {
	m, err := convert.Message(wire, MaxInflatedBytes)
	if err != nil {
		return p, err
	}
	h := headers{table: make(amqp.Table, len(m.Properties))}
	for _, property := range m.Properties {
		h.add(property.Name, property.Value)
	}
	if m.GroupID != "" {
		h.add("JMSXGroupID", message.String(m.GroupID))
		h.add("JMSXGroupSeq", message.Int(m.GroupSequence))
	}
	p = amqp.Publishing{
		MessageId:     h.short("JMSMessageID", m.ID),
		CorrelationId: h.short("JMSCorrelationID", m.CorrelationID),
		Type:          h.short("JMSType", m.Type),
		Headers:       h.table,
		ContentType:   contentTypes[m.BodyKind],
		DeliveryMode:  amqp.Transient,
		Priority:      m.Priority,
		Body:          m.Body,
	}
	if p.Expiration, err = formatTTL(m.Expiration, time.Now().UnixMilli()); err != nil {
		return p, err
	}
	if m.Persistent {
		p.DeliveryMode = amqp.Persistent
	}
	if m.Timestamp > 0 {
		p.Timestamp = time.UnixMilli(m.Timestamp)
	}
	switch {
	case h.longestName > rabbit.MaxNameBytes:
		err = fmt.Errorf("a property's name is longer than %d bytes", rabbit.MaxNameBytes)
	case h.bytes > MaxHeaderBytes:
		err = fmt.Errorf("the properties take more than %d bytes", MaxHeaderBytes)
	case m.BodyKind == message.MapBody || m.BodyKind == message.StreamBody:
		p.Body = m.BodyJSON()
	case m.BodyKind == message.BytesBody && o.gzip:
		if p.Body, err = gunzip(m.Body); err != nil {
			err = fmt.Errorf("the body cannot be decompressed: %w", err)
		}
	}
	return p, err
}

// formatTTL converts a JMS expiration to AMQP's, which is the milliseconds that remain, or empty for
// never. It fails for an expired message, since RabbitMQ would deliver a TTL of 0 to a ready consumer.
func formatTTL(expirationMillis, nowMillis int64) (string, error) {
	switch {
	case expirationMillis <= 0, expirationMillis-nowMillis > maxTTLMillis:
		return "", nil
	case expirationMillis <= nowMillis:
		return "", fmt.Errorf("the message expired %d ms before it could be published", nowMillis-expirationMillis)
	}
	return strconv.FormatInt(expirationMillis-nowMillis, 10), nil
}

func gunzip(compressed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(reader, MaxInflatedBytes+1))
	if len(body) > MaxInflatedBytes {
		return nil, fmt.Errorf("it inflates to more than %d bytes", MaxInflatedBytes)
	}
	return body, err
}
