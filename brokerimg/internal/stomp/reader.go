package stomp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
)

// maxSharedHeadBytes is the most that one header, which the broker may keep for long, keeps with it.
const maxSharedHeadBytes = 2 << 10

type header struct{ name, value string }

// frame is one client frame. It is valid until the next is read, though its strings and body may be
// kept.
type frame struct {
	command string
	headers []header
	body    []byte
}

// lookup returns the first header with the name, since the first of repeats wins.
func (f *frame) lookup(name string) (string, bool) {
	for _, h := range f.headers {
		if h.name == name {
			return h.value, true
		}
	}
	return "", false
}

func (f *frame) get(name string) string {
	value, _ := f.lookup(name)
	return value
}

// checkNames bounds the headers that the broker remembers, or sends back.
func (f *frame) checkNames() error {
	for _, h := range f.headers {
		if len(h.value) > message.MaxNameBytes && (h.name == "id" || h.name == "transaction" || h.name == "receipt") {
			return fatalf("The maximum header length was exceeded: %s may have %d bytes", h.name, message.MaxNameBytes)
		}
	}
	return nil
}

// fatalError is an error that the client is told of, and that ends the connection.
type fatalError struct{ error }

func fatalf(format string, args ...any) error { return fatalError{fmt.Errorf(format, args...)} }

// reader reads frames of bounded size.
type reader struct {
	*transport.Conn
	version      version
	maxBodyBytes int

	frame frame
	head  []byte
}

// next reads a frame, skipping heart-beats. After an error, the frame holds what was read of it.
func (r *reader) next() (*frame, error) {
	clear(r.frame.headers)
	r.frame = frame{headers: r.frame.headers[:0]}
	r.Handled()
	head, err := r.readHead()
	if err == nil {
		err = r.parseHead(head)
	}
	if err == nil && len(head) > message.MaxNameBytes {
		err = r.frame.checkNames()
	}
	if err == nil {
		r.frame.body, err = r.readBody()
	}
	return &r.frame, err
}

// readHead returns the command and header lines, joined by "\n". They are one string so that all the
// headers of a frame cost one allocation.
func (r *reader) readHead() (string, error) {
	if r.head = r.head[:0]; cap(r.head) > transport.BufferBytes {
		r.head = nil
	}
	limit := min(message.MaxHeaderBytes, r.maxBodyBytes+r.In.Size())
	for lines := 0; ; {
		line, err := r.In.ReadSlice('\n')
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			return "", fatalf("The maximum header length was exceeded: a line may have %d bytes", r.In.Size())
		case err != nil:
			return "", err
		}
		line = bytes.TrimSuffix(line[:len(line)-1], []byte("\r"))
		switch {
		case len(line) == 0 && lines == 0:
			continue
		case len(line) == 0:
			return string(r.head[:len(r.head)-1]), nil
		case lines == 0 && !isCommand(line):
			return "", fatalf("Unknown STOMP action: %.64q", line)
		case lines > message.MaxProperties:
			return "", fatalf("The maximum number of headers was exceeded: a frame may have %d", message.MaxProperties)
		case len(r.head)+len(line) > limit:
			return "", fatalf("The maximum frame size was exceeded: its headers may have %d bytes", limit)
		}
		if r.head, err = r.Append(r.head, append(line, '\n')); err != nil { // over the line's own ending
			return "", err
		}
		lines++
	}
}

func isCommand(line []byte) bool {
	_, known := handlers[string(line)]
	return known
}

func (r *reader) parseHead(head string) error {
	f := &r.frame
	f.command, head, _ = strings.Cut(head, "\n")
	separate := len(head) > maxSharedHeadBytes
	// STOMP 1.0 has no escapes, but common clients use them anyway, so they are read wherever that
	// cannot change a message.
	escaped := r.version != v10 || f.command != "SEND"
	unescaper := headerUnescaper
	if r.version == v10 {
		unescaper = v10Unescaper
	}
	for head != "" {
		var line string
		line, head, _ = strings.Cut(head, "\n")
		if separate {
			line = strings.Clone(line)
		}
		name, value, found := strings.Cut(line, ":")
		if !found || name == "" {
			return fatalf("Unable to parse header line %.64q", line)
		}
		if escaped && strings.IndexByte(line, '\\') >= 0 {
			name, value = unescaper.Replace(name), unescaper.Replace(value)
		}
		if r.version == v10 {
			value = strings.TrimSpace(value)
		}
		f.headers = append(f.headers, header{name, value})
	}
	return nil
}

var (
	headerUnescaper = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\c`, ":")
	// v10Unescaper also reads every CONNECT. The specification escapes nothing there, but ActiveMQ
	// (StompWireFormat.decodeHeader) decodes all except `\r`, and clients that escape a password rely on that.
	v10Unescaper = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\c`, ":")
)

func (r *reader) readBody() ([]byte, error) {
	declared, found := r.frame.lookup("content-length")
	if !found {
		return r.readUntilNUL()
	}
	length, err := strconv.Atoi(strings.TrimSpace(declared))
	switch {
	case err != nil || length < 0:
		return nil, fatalf("Specified content-length %.64q is not a valid length", declared)
	case length > r.maxBodyBytes:
		return nil, r.tooLong()
	}
	body, err := r.ReadBytes(length)
	if err != nil {
		return nil, err
	}
	end, err := r.In.ReadByte()
	if err == nil && end != 0 {
		err = fatalf("content-length bytes were read and there was no trailing null byte")
	}
	return body, err
}

func (r *reader) readUntilNUL() ([]byte, error) {
	var body []byte
	for {
		piece, err := r.In.ReadSlice(0)
		ended := err == nil
		if ended {
			piece = piece[:len(piece)-1]
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if len(body)+len(piece) > r.maxBodyBytes {
			return nil, r.tooLong()
		}
		if body, err = r.Append(body, piece); ended || err != nil {
			return body, err
		}
	}
}

func (r *reader) tooLong() error {
	return fatalf("The maximum data length was exceeded: a body may have %d bytes", r.maxBodyBytes)
}
