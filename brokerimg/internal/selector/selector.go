// Package selector parses and evaluates JMS message selectors, such as
//
//	region IN ('eu', 'uk') AND total * 1.2 > 100 AND JMSType LIKE 'order.%'
//
// Logic is three-valued: a missing property is NULL, a comparison with NULL is unknown, and a message
// matches only if the whole selector is true. Where ActiveMQ departs from JMS, so does this package:
// division is always floating, "a <> b" is "NOT a = b" even for unlike types, and "= NULL" means
// "IS NULL". Of ActiveMQ's functions only REGEX('pattern', value) exists, with RE2 syntax.
//
// A Selector is safe for concurrent use, and matches in time linear in the size of the message.
package selector

import (
	"fmt"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// The limits past which Parse refuses a selector.
const (
	MaxBytes        = 64 << 10
	MaxNesting      = 100
	MaxPatternBytes = 1024 // of LIKE and REGEX
)

// Dialect says how strictly a selector treats types. The values may be stored.
type Dialect uint8

const (
	// Typed follows JMS: a string never equals a number or a boolean.
	Typed Dialect = iota
	// Strings reads a string as a number or boolean where one is needed. It is for STOMP, whose
	// properties are all strings.
	Strings
)

// Selector is a parsed selector. A nil Selector matches every message.
type Selector struct {
	text         string
	dialect      Dialect
	condition    evaluator
	patternSteps int
}

// Parse compiles a selector. Blank text gives nil.
func Parse(text string, dialect Dialect) (*Selector, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("invalid selector: longer than %d bytes", MaxBytes)
	}
	p := parser{source: text, dialect: dialect}
	condition := p.selector()
	if p.err != nil {
		return nil, p.err
	}
	return &Selector{text, dialect, condition, p.patternSteps}, nil
}

// Matches reports whether the selector is true of a message that has been redelivered so many times.
// It does not allocate, except to spell a JMSDestination or JMSReplyTo that differs from the last.
func (s *Selector) Matches(m *message.Message, redeliveries int) bool {
	return s == nil || s.condition(subject{m, redeliveries}) == yes
}

// Weight is about the most memory, in bytes, that the selector takes. Patterns are compiled when they are
// first matched, so a caller can refuse a heavy selector before it has cost that much.
func (s *Selector) Weight() int {
	const textByte, patternStep = 128, 128
	if s == nil {
		return 0
	}
	return textByte*len(s.text) + patternStep*s.patternSteps
}

// String returns the text that was parsed.
func (s *Selector) String() string {
	if s == nil {
		return ""
	}
	return s.text
}

// Dialect returns the dialect in which the text was parsed.
func (s *Selector) Dialect() Dialect {
	if s == nil {
		return Typed
	}
	return s.dialect
}
