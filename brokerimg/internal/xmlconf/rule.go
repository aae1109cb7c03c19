package xmlconf

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

type kind uint8

const (
	attributeKind kind = iota
	elementKind
	textKind
)

// entry is the part of a rule that does not depend on the type it fills in.
type entry struct {
	kind     kind
	name     string
	outcome  Outcome
	doc      string // what an honoured setting does, or why another is not honoured
	key      string // with values, narrows the elements that match
	values   []string
	required bool
	repeated bool
	choice   bool
	inner    []*entry
}

// Rule says how some settings of one element fill in a T.
//
// Rules apply in the order of the table, whatever the order of the file, so a rule can rely on those
// before it. A setting goes to the first rule that matches it.
type Rule[T any] []*row[T]

type row[T any] struct {
	entry
	// set takes the value of an attribute or text. It is nil unless the setting is honoured.
	set func(*T, string) error
	// options follow the question mark of an address.
	options Rule[T]
	// read takes an element.
	read func(*T, *Element, *entry)
}

// All joins rules into one.
func All[T any](rules ...Rule[T]) Rule[T] { return slices.Concat(rules...) }

// Attr honours an attribute by calling set, whose error refuses it or, as a Skip, ignores it. The
// error must not quote a value that could be secret.
func Attr[T any](name, doc string, set func(*T, string) error) Rule[T] {
	return Rule[T]{{name: name, outcome: Honoured, doc: doc, set: set}}
}

// Field honours an attribute by parsing it and passing on the result.
func Field[T, V any](name, doc string, parse func(string) (V, error), set func(*T, V)) Rule[T] {
	return Attr(name, doc, func(target *T, text string) error {
		value, err := parse(text)
		if err == nil {
			set(target, value)
		}
		return err
	})
}

// Only honours attributes that have the given value, and refuses any other.
func Only[T any](value string, names ...string) Rule[T] {
	var rows Rule[T]
	for _, name := range names {
		rows = append(rows, Attr(name, "Only `"+value+"`.", func(_ *T, text string) error {
			if flag, err := Bool(text); strings.TrimSpace(text) == value || err == nil && fmt.Sprint(flag) == value {
				return nil
			}
			return fmt.Errorf("only %q is supported", value)
		})...)
	}
	return rows
}

// Address honours an attribute of the form "address?name=value&...". Set gets the address, and the
// options are matched as attributes are.
func Address[T any](name, doc string, set func(*T, string) error, options ...Rule[T]) Rule[T] {
	rule := Attr(name, doc, set)
	rule[0].options = All(options...)
	rule[0].inner = rule[0].options.entries()
	return rule
}

// Content honours the text of an element.
func Content[T any](set func(*T, string) error) Rule[T] {
	return Rule[T]{{kind: textKind, outcome: Honoured, set: set}}
}

// Ignore lists attributes, and elements written as "<name>", that have no effect. The content of
// such an element is not looked at. Names are separated by spaces.
func Ignore[T any](reason, names string) Rule[T] { return decline[T](Ignored, reason, names) }

// Refuse lists settings, written as for Ignore, that are known and cannot be honoured.
func Refuse[T any](reason, names string) Rule[T] { return decline[T](Refused, reason, names) }

func decline[T any](outcome Outcome, reason, names string) Rule[T] {
	var rows Rule[T]
	for name := range strings.FieldsSeq(names) {
		e := entry{name: strings.Trim(name, "<>"), outcome: outcome, doc: reason}
		if e.name != name {
			e.kind, e.repeated = elementKind, true
		}
		rows = append(rows, &row[T]{entry: e})
	}
	return rows
}

func (e *entry) declined() error {
	if e.outcome == Ignored {
		return Skip(e.doc)
	}
	return errors.New(e.doc)
}

// Child honours an element whose settings fill in a C of their own. Open makes that, or finds it in
// the parent. Then done, if it is not nil and nothing inside was refused, checks it and hands it to
// the parent; its error is the outcome of the element.
func Child[T, C any](name, doc string, open func(*T) *C, done func(*T, *C, *Element) error, rules ...Rule[C]) Rule[T] {
	inner := All(rules...)
	read := func(parent *T, e *Element, own *entry) {
		child, refusals := open(parent), e.document.refusals
		inner.walk(child, e, own)
		if e.document.refusals > refusals {
			return
		}
		var err error
		if done != nil {
			err = done(parent, child, e)
		}
		if err != nil || own.doc != "" && len(e.Attributes)+len(e.Children) == 0 {
			e.report(own.label(e), err)
		}
	}
	return Rule[T]{{kind: elementKind, name: name, outcome: Honoured, doc: doc, inner: inner.entries(), read: read}}
}

// Group honours an element whose settings fill in its parent's T.
func Group[T any](name string, rules ...Rule[T]) Rule[T] {
	return Mark(name, "", func(*T) {}, rules...)
}

// Mark is a Group that means something by being there.
func Mark[T any](name, doc string, mark func(*T), rules ...Rule[T]) Rule[T] {
	return Child(name, doc, func(target *T) *T { mark(target); return target }, nil, rules...)
}

// Choice is a Group that holds at most one element.
func Choice[T any](name string, rules ...Rule[T]) Rule[T] {
	return Group(name, rules...).with(func(e *entry) { e.choice = true })
}

// Required refuses a parent that lacks the setting.
func (r Rule[T]) Required() Rule[T] { return r.with(func(e *entry) { e.required = true }) }

// Repeated lets an element appear more than once.
func (r Rule[T]) Repeated() Rule[T] { return r.with(func(e *entry) { e.repeated = true }) }

// Where narrows a rule to the elements whose key attribute matches one of the patterns, in which "*"
// stands for any text. It tells one Spring bean or property from another.
func (r Rule[T]) Where(key string, patterns ...string) Rule[T] {
	return r.with(func(e *entry) { e.key, e.values = key, patterns })
}

func (r Rule[T]) with(change func(*entry)) Rule[T] {
	rows := make(Rule[T], len(r))
	for i := range rows {
		rows[i] = new(*r[i]) // Other rules may share the row.
		change(&rows[i].entry)
	}
	return rows
}

func (r Rule[T]) entries() []*entry {
	entries := make([]*entry, len(r))
	for i := range r {
		entries[i] = &r[i].entry
	}
	return entries
}
