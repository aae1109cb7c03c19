package event

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// LineError says where a history is malformed or cut short.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("history line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// ErrTruncated is the cause of a [LineError] when a history has no end line.
var ErrTruncated = errors.New(`the history is cut short: it has no "end" line`)

// Reader streams the events of a history in constant memory.
type Reader struct {
	lines  *bufio.Scanner
	line   int
	event  Event
	events uint64
	err    error
}

// NewReader reads a history from in.
func NewReader(in io.Reader) *Reader {
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, maxLineBytes), maxLineBytes)
	return &Reader{lines: lines}
}

// Line returns the line number of the latest event.
func (r *Reader) Line() int { return r.line }

// Next returns the next event, which is valid until the next call. It returns
// io.EOF only after a whole history; every other error is a [*LineError].
func (r *Reader) Next() (*Event, error) {
	if r.err != nil {
		return nil, r.err
	}
	switch err := r.advance(); {
	case err != nil:
		r.err = &LineError{Line: max(r.line, 1), Err: err}
	case r.event.Kind == kindEnd:
		r.err = io.EOF
	default:
		r.events++
		return &r.event, nil
	}
	return nil, r.err
}

// All yields what Next returns, until a whole history has ended or there is an error.
func (r *Reader) All(yield func(*Event, error) bool) {
	for {
		e, err := r.Next()
		if errors.Is(err, io.EOF) || !yield(e, err) || err != nil {
			return
		}
	}
}

func (r *Reader) advance() error {
	if r.line == 0 {
		if err := r.readHeader(); err != nil {
			return err
		}
	}
	line, err := r.nextLine()
	if err != nil {
		return err
	}
	previous := r.event.At
	if err := parseEvent(line, &r.event); err != nil {
		return err
	}
	if r.event.At < previous {
		return fmt.Errorf("time runs backwards, from %d to %d", previous, r.event.At)
	}
	if r.event.Kind == kindEnd {
		return r.checkEnd()
	}
	return nil
}

// nextLine skips blank lines and comments. At the end it returns ErrTruncated.
func (r *Reader) nextLine() ([]byte, error) {
	for r.lines.Scan() {
		line := r.lines.Bytes()
		if r.line++; r.line == 1 {
			line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		}
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' {
			return line, nil
		}
	}
	err := r.lines.Err()
	if err == nil {
		return nil, ErrTruncated
	}
	r.line++
	if errors.Is(err, bufio.ErrTooLong) {
		return nil, fmt.Errorf("the line is longer than the limit of %d bytes", maxLineBytes)
	}
	return nil, err
}

func (r *Reader) readHeader() error {
	line, err := r.nextLine()
	if err != nil {
		return err
	}
	name, rest := cutWord(line)
	given, err := parseNumber[uint64](rest)
	if string(name) != magic || err != nil {
		return fmt.Errorf(`not a history: it must begin with "%s %d"`, magic, Version)
	}
	if given < 1 || given > Version {
		return fmt.Errorf("the history has version %d, and this mqchaos reads only versions 1 to %d", given, Version)
	}
	return nil
}

func (r *Reader) checkEnd() error {
	if r.event.events != r.events {
		return fmt.Errorf("the end line counts %d events, but %d precede it", r.event.events, r.events)
	}
	_, err := r.nextLine()
	switch {
	case err == nil:
		return errors.New("the history goes on after its end line")
	case errors.Is(err, ErrTruncated):
		return nil
	}
	return err
}

func parseEvent(line []byte, e *Event) error {
	stamp, line := cutWord(line)
	at, err := parseNumber[time.Duration](stamp)
	if err != nil {
		return fmt.Errorf("time: %w", err)
	}
	name, line := cutWord(line)
	kind, ok := kindsByName[string(name)]
	if !ok {
		return fmt.Errorf("unknown event %.40q", name)
	}
	*e = Event{At: at, Kind: kind}
	if err := layouts[kind].parseFields(line, e); err != nil {
		return fmt.Errorf("%s: %w", kind, err)
	}
	return nil
}

// parseFields refuses a field it does not know: a misspelt one that was
// ignored could change the verdict.
func (l *layout) parseFields(line []byte, e *Event) error {
	var seen uint32
	for len(line) > 0 {
		var pair []byte
		pair, line = cutWord(line)
		name, value, _ := bytes.Cut(pair, []byte("="))
		i := l.index(name)
		if i < 0 {
			return fmt.Errorf("unknown field %.40q; it takes %s", name, l.fieldNames())
		}
		if seen&(1<<i) != 0 && !l.fields[i].repeats {
			return fmt.Errorf("%s is given twice", name)
		}
		seen |= 1 << i
		if err := l.fields[i].read(e, value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	for i := range l.required {
		if seen&(1<<i) == 0 {
			return fmt.Errorf("%s is missing", l.fields[i].name)
		}
	}
	return nil
}

func (l *layout) index(name []byte) int {
	for i := range l.fields {
		if l.fields[i].name == string(name) {
			return i
		}
	}
	return -1
}

func (l *layout) fieldNames() string {
	names := make([]string, len(l.fields))
	for i, f := range l.fields {
		names[i] = f.name
	}
	return strings.Join(names, ", ")
}

// cutWord splits line at its first run of blanks outside a quoted string.
func cutWord(line []byte) (word, rest []byte) {
	quoted := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && isBlank(c):
			for rest = line[i:]; len(rest) > 0 && isBlank(rest[0]); {
				rest = rest[1:]
			}
			return line[:i], rest
		}
	}
	return line, nil
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }
