package event

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
)

// Writer writes events whose times the caller chooses. It is not safe for
// concurrent use; a live run needs a history.Recorder. The first error sticks, and
// Close returns it.
type Writer struct {
	out    *bufio.Writer
	event  Event // reused, so that writing allocates nothing
	events uint64
}

// NewWriter begins a history on out.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 256<<10)}
	_, _ = fmt.Fprintf(w.out, "%s %d\n", magic, Version)
	return w
}

// Write appends one event.
func (w *Writer) Write(e Event) {
	w.event = e
	w.events++
	_, _ = w.out.Write(appendEvent(w.out.AvailableBuffer(), &w.event))
}

// Flush writes what is buffered.
func (w *Writer) Flush() error { return w.out.Flush() }

// Close ends the history and flushes it. It leaves the underlying writer open.
func (w *Writer) Close() error {
	_, _ = w.out.Write(w.EndLine())
	return w.out.Flush()
}

// EndLine returns the line that would make what is written so far a whole history.
func (w *Writer) EndLine() []byte {
	return appendEvent(nil, &Event{At: w.event.At, Kind: kindEnd, events: w.events})
}

func appendEvent(line []byte, e *Event) []byte {
	layout := &layouts[e.Kind]
	line = strconv.AppendInt(line, int64(e.At), 10)
	line = append(append(line, ' '), layout.name...)
	for i := range layout.fields {
		if f := &layout.fields[i]; i < layout.required || !f.isZero(e) {
			line = f.write(line, e)
		}
	}
	return append(line, '\n')
}
