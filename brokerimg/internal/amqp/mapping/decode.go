package mapping

import (
	"cmp"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// The annotations of the JMS mapping. The kinds of destination are numbered as message.Kind is.
const (
	typeAnnotation        = "x-opt-jms-msg-type"
	destinationAnnotation = "x-opt-jms-dest"
	replyToAnnotation     = "x-opt-jms-reply-to"
)

// The properties that stand for fields which only AMQP has.
const (
	contentTypeProperty     = "JMS_AMQP_ContentType"
	contentEncodingProperty = "JMS_AMQP_ContentEncoding"
	replyToGroupProperty    = "JMS_AMQP_ReplyToGroupID"
)

// scheduleProperties are the properties that scheduling annotations become.
var scheduleProperties = map[string]string{
	deliveryTimeAnnotation:  "AMQ_SCHEDULED_DELAY",
	"x-opt-delivery-delay":  "AMQ_SCHEDULED_DELAY",
	"x-opt-delivery-period": "AMQ_SCHEDULED_PERIOD",
	"x-opt-delivery-repeat": "AMQ_SCHEDULED_REPEAT",
	"x-opt-delivery-cron":   "AMQ_SCHEDULED_CRON",
}

const deliveryTimeAnnotation = "x-opt-delivery-time"

// decoding is one message on its way in.
type decoding struct {
	*message.Message
	now int64
	// What the annotations and properties say of the rest.
	jmsType             message.Value
	toKind, replyToKind message.Kind
	contentType         string
}

// Decode converts an encoded message that arrived at the Unix millisecond now. The result keeps no
// hold on encoded. Its destination is to or, if that is zero, what the message itself says. An error
// is a *wire.Error.
func Decode(encoded []byte, to message.Destination, now int64) (*message.Message, error) {
	s, err := split(encoded)
	if err != nil {
		return nil, err
	}
	if s.body.start > message.MaxHeaderBytes {
		return nil, wire.Errorf(wire.DecodeError, "the sections before the body are over their limit of %d bytes", message.MaxHeaderBytes)
	}
	c := decoding{Message: &message.Message{Destination: to}, now: now}
	err = cmp.Or(
		c.readHeader(s.header),
		c.readApplicationProperties(s.applicationProperties),
		c.readAnnotations(s.annotations),
		c.readProperties(s.properties),
	)
	if err != nil {
		return nil, err
	}
	var buffer [1]span
	cuts, err := c.readBody(buffer[:0], encoded, &s)
	if err != nil {
		return nil, err
	}
	keepNative(c.Message, encoded, cuts)
	return c.Message, nil
}

func (c *decoding) readHeader(section []byte) error {
	d := open(section)
	h := readHeader(&d)
	c.Persistent = h.durable
	c.Priority = uint8(min(h.priority.Or(message.DefaultPriority), message.MaxPriority))
	if h.ttl.Value > 0 {
		c.Expiration = c.now + int64(h.ttl.Value)
	}
	return d.Err()
}

// readApplicationProperties leaves out those that JMS has no type for.
func (c *decoding) readApplicationProperties(section []byte) error {
	r := valueReader{Decoder: open(section)}
	if r.EnterMap(); r.Left()/2 > message.MaxProperties {
		r.Fail("the message has more than %d application properties", message.MaxProperties)
	}
	if r.More() {
		c.Properties = make([]message.Property, 0, min(r.Left()/2, 16))
	}
	for r.More() {
		name := r.Text()
		if value, ok := r.value(0); ok {
			c.Properties = append(c.Properties, message.Property{Name: name, Value: value})
		}
		if r.count > maxValues {
			r.Fail("the application properties have more than %d values", maxValues)
		}
	}
	return r.Err()
}

func (c *decoding) readAnnotations(section []byte) error {
	r := valueReader{Decoder: open(section)}
	for r.EnterMap(); r.More(); {
		switch key := annotationKey(&r.Decoder); string(key) {
		case typeAnnotation:
			c.jmsType, _ = r.scalar()
		case destinationAnnotation:
			c.toKind = r.destinationKind()
		case replyToAnnotation:
			c.replyToKind = r.destinationKind()
		default:
			if property, found := scheduleProperties[string(key)]; found {
				c.schedule(&r, string(key), property)
			} else {
				r.Skip(1)
			}
		}
	}
	return r.Err()
}

// annotationKey returns nothing for a key that is a number.
func annotationKey(d *wire.Decoder) []byte {
	if isText(d.Peek()) {
		return d.Bytes()
	}
	d.Skip(1)
	return nil
}

func (r *valueReader) destinationKind() message.Kind {
	if v, _ := r.scalar(); v.IsInteger() && uint64(v.Int64()) <= uint64(message.TempTopic) {
		return message.Kind(v.Int64())
	}
	return message.Queue
}

// schedule ignores a time that has passed, and a number that is not positive.
func (c *decoding) schedule(r *valueReader, annotation, property string) {
	v, ok := r.scalar()
	if annotation == deliveryTimeAnnotation && v.IsInteger() {
		v = message.Long(max(v.Int64(), 0) - c.now)
	}
	switch {
	case !ok, annotation == deliveryTimeAnnotation && !v.IsInteger() && v.Type() != message.NullType:
		r.Fail("the annotation %s has the wrong type", annotation)
	case v.Type() == message.NullType, v.IsInteger() && v.Int64() <= 0:
	default:
		c.SetProperty(property, v)
	}
}

func (c *decoding) readProperties(section []byte) error {
	d := open(section)
	d.EnterList()
	c.ID, c.UserID = readID(&d), d.Text()
	if to := d.Bytes(); c.Destination.IsZero() {
		c.Destination = message.ParseDestination(string(to), c.toKind)
	}
	c.Type = d.Text()
	c.ReplyTo = message.ParseDestination(d.Text(), c.replyToKind)
	c.CorrelationID = readID(&d)
	c.contentType = d.Text()
	c.keep(contentTypeProperty, c.contentType)
	c.keep(contentEncodingProperty, d.Text())
	c.Expiration = cmp.Or(max(d.Signed(), 0), c.Expiration)
	c.Timestamp = d.Signed()
	c.GroupID, c.GroupSequence = d.Text(), int32(d.Uint())
	c.keep(replyToGroupProperty, d.Text())
	return d.Err()
}

func (c *decoding) keep(property, text string) {
	if text != "" {
		c.SetProperty(property, message.String(text))
	}
}
