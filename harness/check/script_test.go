package check_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/event"
)

// A script is a short way to write a history of the stream "orders". Statements
// end at a semicolon or a line's end, and each event takes a millisecond.
//
//	p send 1 delay=1s  an event on a connection, which opens at its first mention
//	p put 1 2          send and confirmed, for each id
//	c take 1 2         deliver, ack and acked, for each id
//	c break            close, with a cause
//	kill a             a fault that takes effect; also pause
//	wait 2s            time passes
//	finish             a complete drain; added at the end unless the script says "drain" or "finish"
//
// A connection is named by its client, a digit if it needs one, and its node unless
// that is a: "p", "c2@b". Clients p and q produce; c and d consume. Any other
// statement is a line of the file format, with durations allowed as values.
type script struct {
	lines  []string
	now    time.Duration
	conns  []string
	faults int
}

func expand(text string) string {
	var s script
	if !strings.Contains(text, "stream stream=orders") {
		s.emit("stream stream=orders")
	}
	if !strings.Contains(text, "drain") && !strings.Contains(text, "finish") {
		text += "; finish"
	}
	for statement := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ';' || r == '\n' }) {
		if words := strings.Fields(statement); len(words) > 0 {
			s.run(words[0], words[1:])
		}
	}
	s.emit("end events=%d", len(s.lines))
	return "mqchaos-history 1\n" + strings.Join(s.lines, "\n")
}

func (s *script) emit(format string, args ...any) {
	words := strings.Fields(fmt.Sprintf(format, args...))
	for i, word := range words {
		name, value, _ := strings.Cut(word, "=")
		if d, err := time.ParseDuration(value); err == nil {
			words[i] = fmt.Sprintf("%s=%d", name, d)
		}
	}
	s.now += time.Millisecond
	s.lines = append(s.lines, fmt.Sprintf("%d %s", s.now, strings.Join(words, " ")))
}

func (s *script) run(first string, rest []string) {
	name, _, _ := strings.Cut(first, "@")
	switch {
	case first == "wait":
		d, err := time.ParseDuration(rest[0])
		if err != nil {
			panic(err)
		}
		s.now += d
	case first == "kill" || first == "pause":
		s.faults++
		s.emit("fault id=%d kind=%s node=%s", s.faults, first, rest[0])
		s.emit("effect id=%d", s.faults)
	case first == "finish":
		s.emit("drain stream=orders")
		s.emit("drained stream=orders quiet=1ms")
	case len(name) <= 2:
		s.act(first, rest[0], rest[1:])
	default:
		s.emit("%s %s", first, strings.Join(rest, " "))
	}
}

func (s *script) act(conn, verb string, args []string) {
	isField := func(arg string) bool { return strings.Contains(arg, "=") }
	ids := slices.DeleteFunc(slices.Clone(args), isField)
	fields := strings.Join(args[len(ids):], " ")
	if verb == "connect" {
		s.connect(conn, fields)
		return
	}
	if !slices.Contains(s.conns, conn) {
		s.connect(conn, "")
	}
	number := slices.Index(s.conns, conn) + 1
	if verb == "break" {
		verb, fields = "close", "detail=EOF"
	}
	if len(ids) == 0 {
		s.emit("%s conn=%d %s", verb, number, fields)
	}
	steps := strings.Fields(cmp.Or(map[string]string{"put": "send confirmed", "take": "deliver ack acked"}[verb], verb))
	for _, id := range ids {
		s.emit("%s conn=%d msg=%s %s", steps[0], number, id, fields)
		for _, step := range steps[1:] {
			s.emit("%s conn=%d msg=%s", step, number, id)
		}
	}
}

func (s *script) connect(conn, fields string) {
	s.conns = append(s.conns, conn)
	_, node, _ := strings.Cut(conn, "@")
	role := event.Consumer
	if conn[0] == 'p' || conn[0] == 'q' {
		role = event.Producer
	}
	if !strings.Contains(fields, "stream=") {
		fields += " stream=orders"
	}
	s.emit("connect conn=%d client=%c role=%s node=%s %s", len(s.conns), conn[0], role, cmp.Or(node, "a"), fields)
}

// judge needs no fault in the script, so that a test shows only what it is about.
func judge(t *testing.T, script string, promises ...check.Promise) check.Result {
	t.Helper()
	result, err := check.Judge(strings.NewReader(expand(script)), "orders", append(promises, check.NoFaults())...)
	assert.NilError(t, err)
	return result
}

// outcome is the verdict or, for a failure, each class with its ids: "lost [1 2]".
func outcome(r check.Result) string {
	if r.Verdict != check.Fail {
		return string(r.Verdict)
	}
	var classes []string
	for _, a := range r.Anomalies {
		classes = append(classes, strings.TrimSuffix(fmt.Sprint(a.Class, " ", r.IDs(a.Class)), " []"))
	}
	return strings.Join(slices.Compact(classes), ", ")
}

// A story is a script and the outcome it must have.
type story struct{ name, want, script string }

func tell(t *testing.T, stories []story, promises ...check.Promise) {
	t.Helper()
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			result := judge(t, s.script, promises...)
			assert.Equal(t, outcome(result), s.want, "%+v\n%s", result, expand(s.script))
		})
	}
}
