package selector

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// like parses what follows LIKE. The pattern becomes a regular expression, which never backtracks.
func (p *parser) like(left expression) evaluator {
	pattern, escape := p.expectPattern(), rune(-1)
	if p.accept("ESCAPE") {
		t := p.expectString()
		if utf8.RuneCountInString(t.text) != 1 {
			p.fail(t.offset, "ESCAPE takes one character")
		}
		escape, _ = utf8.DecodeRuneInString(t.text)
	}
	var translated strings.Builder
	escaped := false
	for _, r := range pattern.text {
		switch {
		case !escaped && r == escape:
			escaped = true
		case !escaped && r == '%':
			translated.WriteString(".*")
		case !escaped && r == '_':
			translated.WriteString(".")
		default:
			translated.WriteString(regexp.QuoteMeta(string(r)))
			escaped = false
		}
	}
	if escaped {
		p.fail(pattern.offset, "pattern ends with its escape character")
	}
	return p.matching(left, "(?s)^"+translated.String()+"$", pattern.offset)
}

// regex parses what follows "REGEX(". As in ActiveMQ, the pattern may match any part of the value.
func (p *parser) regex() evaluator {
	pattern := p.expectPattern()
	p.expect(",")
	operand := p.nested(p.sum)
	p.expect(")")
	return p.matching(operand, pattern.text, pattern.offset)
}

func (p *parser) expectPattern() token {
	t := p.expectString()
	if len(t.text) > MaxPatternBytes {
		p.fail(t.offset, "pattern is longer than %d bytes", MaxPatternBytes)
		return token{}
	}
	return t
}

func (p *parser) matching(operand expression, pattern string, offset int) evaluator {
	parsed, err := syntax.Parse(pattern, syntax.Perl) // all that compiling can fail at
	if err != nil {
		p.fail(offset, "%v", err)
		return nil
	}
	p.patternSteps += steps(parsed)
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	eval := p.require(operand, stringClass)
	return func(s subject) message.Value {
		v := eval(s)
		if v == unknown {
			return unknown
		}
		return message.Bool(v.Type() == message.StringType && compiled().MatchString(v.String()))
	}
}

// steps estimates the length of a pattern's program, in which a counted repeat is written out.
func steps(pattern *syntax.Regexp) int {
	count := 1 + len(pattern.Rune)
	for _, part := range pattern.Sub {
		count += steps(part)
	}
	return count * max(1, pattern.Min, pattern.Max)
}
