package amqp_test

import (
	"io"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/config"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
)

func TestLoginsAndRights(t *testing.T) {
	b := servertest.Start(t, func(c *config.Config) {
		app := access.Identity{Name: "app", Groups: []string{"apps"}}
		c.Broker.Logins = &access.Logins{Users: []access.User{{Identity: app, Password: "secret"}}}
		c.Broker.Rules = &access.Rules{Entries: []access.Entry{
			{Pattern: message.NewQueue("own"), Grants: access.Grants{{"apps"}, {"apps"}, {"apps"}}},
		}}
	})
	for _, wrong := range []amqp.SASLType{amqp.SASLTypePlain("app", "guess"), amqp.SASLTypeAnonymous()} {
		_, err := amqp.Dial(patient(t), "amqp://"+b.Addr, &amqp.ConnOptions{SASLType: wrong})
		assert.ErrorContains(t, err, "auth failed")
	}
	withoutSASL := dialRaw(t, b)
	withoutSASL.header(wire.AMQPHeader, wire.AMQPHeader)
	withoutSASL.write(&wire.Open{MaxFrameBytes: wide})
	assertError(t, withoutSASL.awaitClose(), wire.UnauthorizedAccess, "")

	c := connectWith(t, b, amqp.ConnOptions{SASLType: amqp.SASLTypePlain("app", "secret")})
	c.send("own", text("1"))
	_, err := c.NewSender(c.ctx, "other", nil)
	assertRefused(t, err, amqp.ErrCondUnauthorizedAccess, "other")
	_, err = c.NewReceiver(c.ctx, "other", nil)
	assertRefused(t, err, amqp.ErrCondUnauthorizedAccess, "other")
	assertRefused(t, c.sender("", nil).Send(c.ctx, textTo("other", "1"), nil), amqp.ErrCondUnauthorizedAccess, "other")
}

func TestContainerIDIsUniqueUntilItsCloseIsAnswered(t *testing.T) {
	b := servertest.Start(t)
	first, second := openRaw(t, b, "app"), dialRaw(t, b)
	second.header(wire.AMQPHeader, wire.AMQPHeader)
	second.write(&wire.Open{ContainerID: "app", MaxFrameBytes: wide})
	assertError(t, second.awaitClose(), wire.InvalidField, "already connected")

	first.write(&wire.Ending{Frame: wire.CloseFrame})
	assert.Assert(t, first.awaitClose() == nil)
	third := openRaw(t, b, "app")
	b.Stop()
	assertError(t, third.awaitClose(), wire.ConnectionForced, "stopping")
}

func TestOtherVersionsAreToldWhatIsServed(t *testing.T) {
	dialRaw(t, servertest.Start(t)).header("AMQP\x00\x00\x09\x01", wire.SASLHeader)
}

func TestIdleTimeouts(t *testing.T) {
	r := dialRaw(t, servertest.Start(t))
	r.header(wire.AMQPHeader, wire.AMQPHeader)
	r.write(&wire.Open{MaxFrameBytes: wide, IdleMillis: 50})
	var open wire.Open
	r.await(wire.OpenFrame, &open)
	assert.Equal(t, open.IdleMillis, uint32(15_000))
	keepAlive := make([]byte, wire.FrameHeaderBytes)
	_, err := io.ReadFull(r.frames.In, keepAlive)
	assert.NilError(t, err)
	assert.DeepEqual(t, keepAlive, []byte{0, 0, 0, 8, 2, 0, 0, 0})

	silent := dialRaw(t, servertest.Start(t, limits(func(l *transport.Limits) { l.IdleTimeout = time.Millisecond })))
	silent.header(wire.AMQPHeader, wire.AMQPHeader)
	silent.write(&wire.Open{MaxFrameBytes: wide})
	assertError(t, silent.awaitClose(), wire.ConnectionForced, "sent nothing for 1ms")
}

func TestBreachClosesOnlyItsOwnConnection(t *testing.T) {
	b := servertest.Start(t)
	bystander := connect(t, b)
	frame := func(data string) func(*raw) { return func(r *raw) { r.writeBytes([]byte(data)) } }
	send := func(p performative) func(*raw) { return func(r *raw) { r.write(p) } }
	for text, test := range map[string]struct {
		breach    func(*raw)
		condition wire.Condition
	}{
		"over the limit of 131072": {frame("\x7f\x00\x00\x00\x02\x00\x00\x00"), wire.FramingError},
		"starts at byte 4":         {frame("\x00\x00\x00\x08\x01\x00\x00\x00"), wire.FramingError},
		"not a performative":       {frame("\x00\x00\x00\x0c\x02\x00\x00\x00\x00\x53\x70\x45"), wire.DecodeError},
		"cut short":                {frame("\x00\x00\x00\x0d\x02\x00\x00\x00\x00\x53\x12\xc0\x09"), wire.DecodeError},
		"name is missing":          {frame("\x00\x00\x00\x0c\x02\x00\x00\x00\x00\x53\x12\x45"), wire.DecodeError},
		"already open":             {send(&wire.Open{}), wire.IllegalState},
		"already has a session":    {send(&wire.Begin{}), wire.IllegalState},
		"already has a link":       {send(&wire.Attach{}), wire.HandleInUse},
		"handle 9 of channel 0":    {send(&wire.Transfer{Handle: 9}), wire.UnattachedHandle},
		"no delivery-id":           {send(&wire.Transfer{}), wire.InvalidField},
		"channel 4096 is over":     {func(r *raw) { r.channel = 4096; r.write(&wire.Begin{}) }, wire.FramingError},
		"the client takes 512":     {send(&wire.Attach{Handle: 1, Name: string(make([]byte, 600))}), wire.FrameSizeTooSmall},
	} {
		r := openRaw(t, b, "")
		r.producer(0, wire.Terminus{Address: "q"})
		test.breach(r)
		assertError(t, r.awaitClose(), test.condition, text)
		_ = r.socket.Close()
	}
	bystander.send("q", text("unharmed"))
}

func TestFramesAreSmallUntilTheConnectionIsOpen(t *testing.T) {
	r := dialRaw(t, servertest.Start(t))
	r.header(wire.AMQPHeader, wire.AMQPHeader)
	r.writeBytes([]byte("\x00\x00\x40\x01\x02\x00\x00\x00"))
	assertError(t, r.awaitClose(), wire.FramingError, "limit of 16384")
}

func TestBadMessagesCostAtMostTheirLink(t *testing.T) {
	b := servertest.Start(t, limits(func(l *transport.Limits) { l.MaxMessageBytes = 100 }))
	r := openRaw(t, b, "")
	for handle := range uint32(4) {
		r.producer(handle, wire.Terminus{Address: "q"})
	}
	assertError(t, r.request(0, wire.State{}, []byte("\x00\x53\x77\xa1\x01\xff")).Error, wire.DecodeError, "not UTF-8")
	r.transfer(wire.Transfer{More: true}, []byte("abandoned"))
	r.transfer(wire.Transfer{Aborted: true}, nil)
	assert.Equal(t, r.request(0, wire.State{}, r.encode(text("fine"))).Outcome, wire.Accepted)

	r.transfer(wire.Transfer{More: true}, make([]byte, 100))
	r.transfer(wire.Transfer{}, make([]byte, 1))
	assertError(t, r.awaitDetach(), wire.MessageSizeExceeded, "limit of 100 bytes")
	for handle := range uint32(3) {
		r.transfer(wire.Transfer{Handle: 1 + handle, More: true}, make([]byte, 90))
	}
	assertError(t, r.awaitDetach(), wire.ResourceLimitExceeded, "limit of 200 bytes")

	r.attach(wire.Attach{Handle: 4, Role: wire.Receiver, Source: &wire.Terminus{Address: "q"}, MaxMessageBytes: 5})
	r.write(&wire.Flow{IncomingWindow: wide, Handle: wire.Some(4), Credit: wire.Some(1)})
	assertError(t, r.awaitDetach(), wire.MessageSizeExceeded, "the link takes 5")
	c := connect(t, b)
	c.consume(c.receiver("q", nil), "fine")
	awaitMessages(b, 0)
}

func TestHandleCanBeUsedAgainBeforeItsDetachIsAnswered(t *testing.T) {
	r := openRaw(t, servertest.Start(t), "")
	r.producer(0, wire.Terminus{Address: "q"})
	r.transfer(wire.Transfer{}, r.encode(text("1")))
	r.write(&wire.Detach{Closed: true})
	r.attach(wire.Attach{Role: wire.Receiver, Source: &wire.Terminus{Address: "q"}})
	assert.Assert(t, r.find(wire.DispositionFrame, 0) == 0 && r.find(wire.DetachFrame, 0) == 1)
}
