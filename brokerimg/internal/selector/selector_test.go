package selector

import (
	"math"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/internal/fuzztest"
)

func order() *message.Message {
	m := &message.Message{
		ID: "ID:1", Destination: message.NewQueue("copy"), OriginalDestination: message.NewTopic("orders"),
		Type: "order.new", GroupID: "g", GroupSequence: 2, Persistent: true, Priority: 7, Timestamp: 5,
	}
	for name, value := range map[string]message.Value{
		"n": message.Int(7), "small": message.Byte(7), "big": message.Long(1<<53 + 1), "f": message.Float(0.1),
		"d": message.Double(2.5), "nan": message.Double(math.NaN()), "ok": message.Bool(true),
		"s": message.String("it's 5%\n"), "région": message.String("é"), "ten": message.String("10"),
		"nine": message.String("9.0"), "flag": message.String("TRUE"), "long": message.String(strings.Repeat("a", 2000)),
	} {
		m.SetProperty(name, value)
	}
	return m
}

var truths = map[Dialect]map[string][]string{
	Typed: {
		"true": {
			"n = 7", "n = small", "n = 7.0", "n <> 8", "n <> '7'", "n >= 7 and n <= 7", "ok", "ok = TRUE", "NOT n = 8",
			"1 + 2 * 3 = n", "(1 + 2) * 3 = 9", "10 - 2 - 1 = n", "-n = -7", "- -n = +7", "n / 2 = 3.5", "n % 4 = 3", "d % 2 = .5",
			"n = 07", "0x1F = 31L", "1e2 = 100", "-9223372036854775808 < 0", "big > 9007199254740992", "f = 0.1f", "f * 2 = 0.2f",
			"16777217 = 16777216f", "n BETWEEN 7 AND 8 AND ok", "n NOT BETWEEN 8 AND missing", "région IN ('a', 'é')",
			"région NOT IN ('a')", "région LIKE '_'", "s LIKE 'it''s%'", "s LIKE '%5!%_' ESCAPE '!'", "s NOT LIKE 'i.%'",
			"REGEX('\\d%', s)", "missing IS NULL", "n IS NOT NULL", "n <> NULL", "missing = 1 OR ok", "ok OR ok AND FALSE",
			"n /* seven */ = 7 -- really", "xpath IS NULL", "JMSDestination = 'topic://orders'", "JMSReplyTo IS NULL",
			"JMSDeliveryMode = 'PERSISTENT'", "JMSPriority = 7 AND JMSTimestamp = 5 AND JMSExpiration = 0",
			"JMSMessageID = 'ID:1' AND JMSType LIKE 'order.%' AND JMSCorrelationID IS NULL AND JMSXUserID IS NULL",
			"JMSXGroupID = 'g' AND JMSXGroupSeq = 2", "JMSRedelivered AND JMSXDeliveryCount = 3",
		},
		"false": {
			"n < 7", "n > 7", "ten = 10", "ten > 1", "flag", "f = 0.1", "nan = nan", "nan < 1", "n LIKE '7'", "N IS NOT NULL",
			"s LIKE 'it'", "missing = 1 AND FALSE", "long LIKE '" + strings.Repeat("%a", 50) + "b'",
		},
		"unknown": {
			"missing", "missing = 1", "missing <> 1", "missing + 1 > 0", "missing LIKE '%'", "missing NOT IN ('a')",
			"missing BETWEEN 1 AND 2", "missing OR FALSE", "missing AND ok", "n % 0 = 0", "ten + 1 = 11",
		},
	},
	Strings: {
		"true":    {"ten = 10", "10.0 = ten", "ten > nine", "ten + 1 = 11", "ten BETWEEN 9 AND 11", "flag", "flag = TRUE", "ten = '10'"},
		"false":   {"ten = '10.0'", "s = 1", "s > 1", "flag = FALSE"},
		"unknown": {"missing > 1", "s + 1 = 1"},
	},
}

func mustParse(t *testing.T, text string, dialect Dialect) *Selector {
	t.Helper()
	s, err := Parse(text, dialect)
	assert.NilError(t, err, text)
	return s
}

func TestTruth(t *testing.T) {
	m := order()
	for dialect, groups := range truths {
		for want, texts := range groups {
			for _, text := range texts {
				assert.Check(t, mustParse(t, text, dialect).Matches(m, 2) == (want == "true"), "%s is %s", text, want)
				assert.Check(t, mustParse(t, "NOT ("+text+"\n)", dialect).Matches(m, 2) == (want == "false"), "%s is %s", text, want)
			}
		}
	}
}

func TestErrorsNamePositionAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"é = ":                    "position 5: expected a value, found the end",
		"a = 'b":                  "position 5: string is not closed",
		`a = "b"`:                 "position 5: strings take single quotes",
		"a != 1":                  "position 3: unexpected '!'",
		"a.b = 1":                 "position 2: unexpected '.'",
		"a = 1 b":                 `position 7: expected an operator, found "b"`,
		"(a":                      "position 3: expected ), found the end",
		"a /* b":                  "position 3: comment is not closed",
		"a + 1":                   "position 1: expected a condition, found a number",
		"a > 'b'":                 "position 5: expected a number, found a string",
		"a IN (1)":                "position 7: expected a string",
		"a NOT 1":                 "expected BETWEEN, IN or LIKE",
		"a = 9223372036854775808": "out of range",
		"a LIKE 'b' ESCAPE ''":    "ESCAPE takes one character",
		"a LIKE 'b!' ESCAPE '!'":  "ends with its escape character",
		"REGEX('(', a)":           "position 7: error parsing regexp",
		"xpath '//a'":             "XPATH selectors are not supported",
		"XQUERY '//a'":            "XQUERY selectors are not supported",
		"SPLIT(a, ',')":           `function "SPLIT" is not supported`,

		strings.Repeat("(", MaxNesting+1):                         "nested more than 100 deep",
		strings.Repeat("NOT ", MaxNesting+1):                      "nested more than 100 deep",
		strings.Repeat("a", MaxBytes+1):                           "longer than 65536 bytes",
		"a LIKE '" + strings.Repeat("%", MaxPatternBytes+1) + "'": "longer than 1024 bytes",
	} {
		_, err := Parse(text, Typed)
		assert.ErrorContains(t, err, want)
	}
}

func TestBlankSelectorMatchesEverything(t *testing.T) {
	s := mustParse(t, " \n", Strings)
	assert.Assert(t, s == nil && s.Matches(order(), 0) && s.String() == "" && s.Dialect() == Typed)
}

func TestDestinationFollowsTheMessage(t *testing.T) {
	s := mustParse(t, "JMSDestination = 'queue://a'", Typed)
	for _, name := range []string{"a", "b", "a"} {
		assert.Equal(t, s.Matches(&message.Message{Destination: message.NewQueue(name)}, 0), name == "a")
	}
}

func TestMatchingDoesNotAllocate(t *testing.T) {
	m, s := order(), mustParse(t, "ten * d > 3 AND s <> 1 AND région IN ('é') AND JMSDestination <> 'x' AND flag", Strings)
	assert.Assert(t, s.Matches(m, 0))
	assert.Equal(t, testing.AllocsPerRun(100, func() { s.Matches(m, 0) }), 0.0)
}

func FuzzParse(f *testing.F) {
	for dialect, groups := range truths {
		for _, text := range groups["true"] {
			f.Add(text, uint8(dialect))
		}
	}
	f.Add("REGEX('"+strings.Repeat("a{1000}", 140)+"', JMSType)", uint8(0))
	m := order()
	f.Fuzz(func(t *testing.T, text string, number uint8) {
		dialect := Dialect(number % 2)
		var s *Selector
		var err error
		// A Unicode class is a few bytes of text and a table of some kilobytes.
		fuzztest.AssertFrugal(t, len(text), 64<<10*strings.Count(text, `\`), func() { s, err = Parse(text, dialect) })
		if err != nil {
			assert.ErrorContains(t, err, "invalid selector")
		}
		if s == nil || s.Weight() > 12<<20 {
			return
		}
		// Compiling leaves garbage of several times what it keeps.
		fuzztest.AssertFrugal(t, 0, 8*s.Weight(), func() { s.Matches(m, 1) })
		assert.Assert(t, s.String() == text && s.Dialect() == dialect)
		if opposite, err := Parse("NOT ("+text+"\n)", dialect); err == nil {
			assert.Assert(t, !s.Matches(m, 1) || !opposite.Matches(m, 1), "both it and its negation match")
		}
	})
}
