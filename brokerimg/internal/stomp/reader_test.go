package stomp

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport/transporttest"
	"github.com/mqchaos/mqchaos/internal/fuzztest"
)

func newReader(input []byte) *reader {
	conn := &transport.Conn{In: bufio.NewReader(bytes.NewReader(input)), Limits: transport.DefaultLimits()}
	return &reader{Conn: conn, version: v12, maxBodyBytes: conn.Limits.MaxMessageBytes}
}

// A frame is cut short, or is refused in words for the client, or survives being written and read again.
func FuzzReader(f *testing.F) {
	f.Add([]byte("\nSEND\r\ndestination:a\\cb\r\n\r\ntext\x00"))
	f.Add([]byte("SEND\ncontent-length:3\n\na\x00b\x00\nACK\nid:1\n\n\x00"))
	f.Add([]byte("SEND\ncontent-length:100000000\n\nnever comes"))
	f.Fuzz(func(t *testing.T, input []byte) {
		var first *frame
		var err error
		fuzztest.AssertFrugal(t, len(input), 0, func() { first, err = newReader(input).next() })
		if err != nil {
			_, told := errors.AsType[fatalError](err)
			assert.Assert(t, told || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF), err)
			return
		}
		hasNUL := func(h header) bool { return strings.Contains(h.name+h.value, "\x00") }
		if len(input) > 1000 || slices.ContainsFunc(first.headers, hasNUL) {
			return // escapes may take a line past its limit, and a NUL is replaced
		}
		var written bytes.Buffer
		e := encoder{out: bufio.NewWriter(&written), version: v12}
		e.begin(first.command)
		for _, h := range first.headers {
			e.header(h.name, h.value)
		}
		assert.NilError(t, e.end(first.body))
		assert.NilError(t, e.out.Flush())
		second, err := newReader(written.Bytes()).next()
		assert.NilError(t, err)
		assert.Assert(t, slices.Equal(second.headers, first.headers), "%q became %q", first.headers, second.headers)
		assert.Equal(t, string(second.body), string(first.body))
	})
}

func FuzzConversation(f *testing.F) {
	transporttest.Fuzz(f, Protocol, []byte(strings.Join([]string{
		"CONNECT\naccept-version:1.2\nclient-id:c\nheart-beat:0,0\n\n",
		"SUBSCRIBE\nid:1\ndestination:/topic/t.>\nack:client\nactivemq.subscriptionName:n\nselector:a > 1\n\n",
		"SUBSCRIBE\nid:2\ndestination:/temp-queue/r\nactivemq.prefetchSize:1\n\n",
		"BEGIN\ntransaction:t\n\n",
		"SEND\ndestination:/queue/q,/topic/t.x\ntransaction:t\namq-msg-type:map\nreply-to:/temp-queue/r\n\n{\"a\":[1]}",
		"COMMIT\ntransaction:t\nreceipt:1\n\n",
		"SEND\ndestination:/temp-queue/r\nAMQ_SCHEDULED_DELAY:100000\npriority:9\ncontent-length:1\n\nx",
		"SUBSCRIBE\nid:3\ndestination:/queue/q\nbrowser:true\n\n",
		"NACK\nid:9\n\n",
		"UNSUBSCRIBE\nid:1\n\n",
		"DISCONNECT\nreceipt:2\n\n\x00",
	}, "\x00")))
}
