package selector

import (
	"strconv"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// class is what is known of an expression's type before a message is seen.
type class string

const (
	anyClass       class = "a property"
	conditionClass class = "a condition"
	numberClass    class = "a number"
	stringClass    class = "a string"
	nullClass      class = "NULL"
)

type expression struct {
	class  class
	offset int
	eval   evaluator
}

// parser descends from the loosest operator to the tightest, with a method for each level.
type parser struct {
	lexer
	dialect      Dialect
	depth        int
	patternSteps int
}

func (p *parser) selector() evaluator {
	p.take()
	whole := p.disjunction()
	if p.next.kind != endToken {
		p.unexpected("an operator")
	}
	return p.condition(whole)
}

func (p *parser) disjunction() expression { return p.logical("OR", yes, p.conjunction) }

func (p *parser) conjunction() expression { return p.logical("AND", no, p.negation) }

func (p *parser) logical(symbol string, decisive message.Value, operand func() expression) expression {
	first := operand()
	if !p.at(symbol) {
		return first
	}
	terms := []evaluator{p.condition(first)}
	for p.accept(symbol) {
		terms = append(terms, p.condition(operand()))
	}
	return expression{conditionClass, first.offset, junction(decisive, terms...)}
}

func (p *parser) negation() expression {
	if !p.at("NOT") {
		return p.predicate()
	}
	offset := p.take().offset
	return expression{conditionClass, offset, not(p.condition(p.nested(p.negation)))}
}

func (p *parser) predicate() expression {
	left := p.sum()
	for p.at("=", "<>", "<", "<=", ">", ">=", "IS", "NOT", "BETWEEN", "IN", "LIKE") {
		left = expression{conditionClass, left.offset, p.test(left)}
	}
	return left
}

// test parses what follows the left operand of a predicate.
func (p *parser) test(left expression) evaluator {
	switch {
	case p.accept("="):
		return p.equality(left, p.sum())
	case p.accept("<>"):
		return not(p.equality(left, p.sum()))
	case p.accept("IS"):
		negated := p.accept("NOT")
		p.expect("NULL")
		if negated {
			return not(isNull(left.eval))
		}
		return isNull(left.eval)
	case p.accept("NOT"):
		return not(p.membership(left))
	case p.at("BETWEEN", "IN", "LIKE"):
		return p.membership(left)
	default:
		return p.ordering(p.take().text, left, p.sum())
	}
}

func (p *parser) equality(left, right expression) evaluator {
	switch {
	case right.class == nullClass:
		return isNull(left.eval)
	case left.class == nullClass:
		return isNull(right.eval)
	}
	return comparison("=", left.eval, right.eval, p.dialect)
}

func (p *parser) ordering(symbol string, left, right expression) evaluator {
	return comparison(symbol, p.number(left), p.number(right), p.dialect)
}

func (p *parser) membership(left expression) evaluator {
	switch {
	case p.accept("BETWEEN"):
		low := p.sum()
		p.expect("AND")
		return between(p.number(left), p.number(low), p.number(p.sum()), p.dialect)
	case p.accept("IN"):
		p.expect("(")
		members := map[string]bool{p.expectString().text: true}
		for p.accept(",") {
			members[p.expectString().text] = true
		}
		p.expect(")")
		return in(p.require(left, stringClass), members)
	case p.accept("LIKE"):
		return p.like(left)
	default:
		p.unexpected("BETWEEN, IN or LIKE")
		return nil
	}
}

func (p *parser) sum() expression { return p.arithmetic(p.product, "+", "-") }

func (p *parser) product() expression { return p.arithmetic(p.signed, "*", "/", "%") }

func (p *parser) arithmetic(operand func() expression, symbols ...string) expression {
	left := operand()
	for p.at(symbols...) {
		operator := p.take().text[0]
		left = expression{numberClass, left.offset, calculation(operator, p.number(left), p.number(operand()))}
	}
	return left
}

func (p *parser) signed() expression {
	if !p.at("+", "-") {
		return p.primary()
	}
	sign := p.take()
	if p.next.kind == numberToken { // the least long has no positive counterpart
		return p.numeral(sign.text+p.take().text, sign.offset)
	}
	operand := p.number(p.nested(p.signed))
	return expression{numberClass, sign.offset, calculation(sign.text[0], constant(message.Long(0)), operand)}
}

func (p *parser) primary() expression {
	t := p.next
	switch {
	case p.accept("("):
		inner := p.nested(p.disjunction)
		p.expect(")")
		return inner
	case p.accept("TRUE"), p.accept("FALSE"):
		return expression{conditionClass, t.offset, constant(message.Bool(t.text == "TRUE"))}
	case p.accept("NULL"):
		return expression{nullClass, t.offset, constant(unknown)}
	case t.kind == stringToken:
		return expression{stringClass, t.offset, constant(message.String(p.take().text))}
	case t.kind == numberToken:
		return p.numeral(p.take().text, t.offset)
	case t.kind == nameToken:
		return p.named(p.take())
	default:
		p.unexpected("a value")
		return expression{}
	}
}

func (p *parser) named(name token) expression {
	switch upper := strings.ToUpper(name.text); {
	case upper == "REGEX" && p.accept("("):
		return expression{conditionClass, name.offset, p.regex()}
	case (upper == "XPATH" || upper == "XQUERY") && p.next.kind == stringToken:
		p.fail(name.offset, "%s selectors are not supported", upper)
	case p.at("("):
		p.fail(name.offset, "function %s is not supported", name)
	}
	return expression{anyClass, name.offset, identifier(name.text)}
}

// numeral reads a literal in Java's syntax.
func (p *parser) numeral(text string, offset int) expression {
	var value message.Value
	var err error
	if lower := strings.ToLower(text); strings.Contains(lower, "x") || !strings.ContainsAny(lower, ".efd") {
		var whole int64
		whole, err = strconv.ParseInt(strings.TrimSuffix(lower, "l"), 0, 64)
		value = message.Long(whole)
	} else {
		var fraction float64
		fraction, err = strconv.ParseFloat(strings.TrimRight(lower, "fd"), 64)
		if value = message.Double(fraction); strings.HasSuffix(lower, "f") {
			value = message.Float(float32(fraction))
		}
	}
	if err != nil {
		p.fail(offset, "number %.40s is malformed or out of range", text)
	}
	return expression{numberClass, offset, constant(value)}
}

func (p *parser) nested(parse func() expression) expression {
	if p.depth == MaxNesting {
		p.fail(p.next.offset, "nested more than %d deep", MaxNesting)
		return expression{}
	}
	p.depth++
	inner := parse()
	p.depth--
	return inner
}

func (p *parser) require(e expression, want class) evaluator {
	if e.class != want && e.class != anyClass {
		p.fail(e.offset, "expected %s, found %s", want, e.class)
	}
	return e.eval
}

// condition returns an evaluator that yields only yes, no or unknown.
func (p *parser) condition(e expression) evaluator {
	eval := p.require(e, conditionClass)
	if e.class == anyClass {
		return comparison("=", eval, constant(yes), p.dialect)
	}
	return eval
}

func (p *parser) number(e expression) evaluator {
	eval := p.require(e, numberClass)
	if e.class == anyClass && p.dialect == Strings {
		return func(s subject) message.Value { return readNumber(eval(s)) }
	}
	return eval
}
