package event

import (
	"reflect"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func parse(text string) (events []Event, err error) {
	for e, err := range NewReader(strings.NewReader(text)).All {
		if err != nil {
			return nil, err
		}
		events = append(events, *e)
	}
	return events, nil
}

func TestEditorsMayLeaveTheirMarks(t *testing.T) {
	clean, err := parse("mqchaos-history 1\n5 ack conn=1 msg=2\n5 end events=1\n")
	assert.NilError(t, err)
	edited, err := parse("\uFEFFmqchaos-history 1\r\n\r\n# a note\r\n 5\tack  msg=2 conn=1 \r\n5 end events=1")
	assert.NilError(t, err)
	assert.Assert(t, reflect.DeepEqual(edited, clean))
}

func TestMalformedHistoriesNameTheLine(t *testing.T) {
	const head = "mqchaos-history 1\n"
	for _, c := range [][2]string{
		{"", "line 1: the history is cut short"},
		{"{}", "line 1: not a history"},
		{"mqchaos-history 3", "line 1: the history has version 3"},
		{head + "1 heal id=1\n", "line 2: the history is cut short"},
		{head + "1.5 heal id=1", `line 2: time: "1.5" is not a whole number`},
		{head + "9223372036854775808 heal id=1", "line 2: time:"},
		{head + "2 heal id=1\n\n1 heal id=1", "line 4: time runs backwards"},
		{head + "1 heel id=1", `line 2: unknown event "heel"`},
		{head + "1 ack conn=1", "line 2: ack: msg is missing"},
		{head + "1 ack conn=1 mgs=1", `unknown field "mgs"; it takes conn, msg, tx`},
		{head + "1 ack conn=1 msg=1 msg=2", "msg is given twice"},
		{head + "1 send conn=1 msg=1 priority=256", `priority: "256" is not a whole number in range`},
		{head + "1 stream stream=s fanout=yes", "neither true nor false"},
		{head + "1 stream stream=", "stream: no value"},
		{head + `1 stream stream="s`, "not a JSON string"},
		{head + "1 period id=1 reason=lunch", "not one of [all-down blocked idle held]"},
		{head + "1 heal id=1\n1 end events=2", "line 3: the end line counts 2 events, but 1 precede it"},
		{head + "1 end events=0\n2 heal id=1", "line 3: the history goes on after its end line"},
		{head + strings.Repeat("1", maxLineBytes), "line 2: the line is longer than the limit"},
	} {
		_, err := parse(c[0])
		assert.ErrorContains(t, err, c[1])
	}
}
