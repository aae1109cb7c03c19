package selector

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// subject is what a selector is asked about.
type subject struct {
	*message.Message
	redeliveries int
}

type evaluator func(subject) message.Value

// The three truth values. Unknown is also NULL.
var yes, no, unknown = message.Bool(true), message.Bool(false), message.Value{}

func constant(v message.Value) evaluator { return func(subject) message.Value { return v } }

// junction is OR if the decisive value is yes, and AND if it is no.
func junction(decisive message.Value, terms ...evaluator) evaluator {
	return func(s subject) message.Value {
		result := message.Bool(!decisive.Bool())
		for _, term := range terms {
			switch term(s) {
			case decisive:
				return decisive
			case unknown:
				result = unknown
			}
		}
		return result
	}
}

func not(operand evaluator) evaluator {
	return func(s subject) message.Value {
		if v := operand(s); v != unknown {
			return message.Bool(v == no)
		}
		return unknown
	}
}

func isNull(operand evaluator) evaluator {
	return func(s subject) message.Value { return message.Bool(operand(s) == unknown) }
}

func in(operand evaluator, members map[string]bool) evaluator {
	return func(s subject) message.Value {
		if v := operand(s); v.Type() == message.StringType {
			return message.Bool(members[v.String()])
		}
		return unknown
	}
}

func between(operand, low, high evaluator, dialect Dialect) evaluator {
	return junction(no, comparison(">=", operand, low, dialect), comparison("<=", operand, high, dialect))
}

func comparison(symbol string, left, right evaluator, dialect Dialect) evaluator {
	less, equal, greater := strings.Contains(symbol, "<"), strings.Contains(symbol, "="), strings.Contains(symbol, ">")
	return func(s subject) message.Value {
		a, b := left(s), right(s)
		if a == unknown || b == unknown {
			return unknown
		}
		if dialect == Strings {
			a, b = readLike(a, b), readLike(b, a)
		}
		order, ok := compare(a, b)
		return message.Bool(ok && (order < 0 && less || order == 0 && equal || order > 0 && greater))
	}
}

// compare orders two values, if they have an order.
func compare(a, b message.Value) (order int, ok bool) {
	switch {
	case a.IsInteger() && b.IsInteger():
		return cmp.Compare(a.Int64(), b.Int64()), true
	case isNumber(a) && isNumber(b):
		x, y := promote(a, b), promote(b, a)
		return cmp.Compare(x, y), !math.IsNaN(x) && !math.IsNaN(y)
	case a.Type() == message.StringType && b.Type() == message.StringType:
		return strings.Compare(a.String(), b.String()), true
	default:
		return 0, a == b
	}
}

func calculation(operator byte, left, right evaluator) evaluator {
	return func(s subject) message.Value {
		a, b := left(s), right(s)
		switch {
		case !isNumber(a) || !isNumber(b):
			return unknown
		case operator == '/':
			return message.Double(widen(a) / widen(b))
		case a.IsInteger() && b.IsInteger():
			if operator != '%' {
				return message.Long(apply(operator, a.Int64(), b.Int64()))
			}
			if b.Int64() == 0 {
				return unknown
			}
			return message.Long(a.Int64() % b.Int64())
		case operator == '%':
			return message.Double(math.Mod(widen(a), widen(b)))
		case a.Type() == message.DoubleType || b.Type() == message.DoubleType:
			return message.Double(apply(operator, widen(a), widen(b)))
		default:
			return message.Float(apply(operator, float32(widen(a)), float32(widen(b))))
		}
	}
}

func apply[N int64 | float32 | float64](operator byte, a, b N) N {
	switch operator {
	case '+':
		return a + b
	case '-':
		return a - b
	default:
		return a * b
	}
}

func isNumber(v message.Value) bool { return v.IsInteger() || v.IsFloating() }

func widen(v message.Value) float64 {
	if v.IsInteger() {
		return float64(v.Int64())
	}
	return v.Float64()
}

// promote converts v as Java does when it meets other: an integer beside a float becomes a float.
func promote(v, other message.Value) float64 {
	if v.IsInteger() && other.Type() == message.FloatType {
		return float64(float32(v.Int64()))
	}
	return widen(v)
}

// readLike reads a string as the kind of value that other is. Anything else is left as it was.
func readLike(v, other message.Value) message.Value {
	switch {
	case isNumber(other):
		return readNumber(v)
	case other.Type() == message.BoolType && v.Type() == message.StringType:
		return message.Bool(strings.EqualFold(v.String(), "true"))
	default:
		return v
	}
}

// readNumber reads a string that spells a number. Anything else is left as it was.
func readNumber(v message.Value) message.Value {
	if v.Type() != message.StringType {
		return v
	}
	// A failed parse allocates its error, so look at the characters first.
	text := v.String()
	if text == "" || strings.Trim(text, "0123456789+-.eE") != "" {
		return v
	}
	if !strings.ContainsAny(text, ".eE") {
		if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
			return message.Long(whole)
		}
	}
	if fraction, err := strconv.ParseFloat(text, 64); err == nil {
		return message.Double(fraction)
	}
	return v
}
