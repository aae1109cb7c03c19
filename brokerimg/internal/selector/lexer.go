package selector

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	symbolToken           // an operator, or a keyword in upper case
	nameToken
	numberToken
	stringToken
)

type token struct {
	kind   tokenKind
	text   string // a string has lost its quotes
	offset int
}

func (t token) String() string {
	if t.kind == endToken {
		return "the end"
	}
	return fmt.Sprintf("%.40q", t.text)
}

var (
	keywords = strings.Fields("NOT AND OR BETWEEN LIKE ESCAPE IN IS NULL TRUE FALSE")
	blanks   = regexp.MustCompile(`^(?:\s|--.*|/\*(?s:.*?)\*/)*`)
	lexemes  = [...]*regexp.Regexp{
		symbolToken: regexp.MustCompile(`^(?:<>|<=|>=|[-=<>+*/%(),])`),
		nameToken:   regexp.MustCompile(`^[\pL_$][\pL\pN_$]*`),
		numberToken: regexp.MustCompile(`^(?i:0x[\da-f]+l?|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?[lfd]?)`),
		stringToken: regexp.MustCompile(`^'(?:[^']|'')*'`),
	}
)

// lexer holds one token of look-ahead. After the first error it yields only the end, so a parser
// unwinds without checking at each step.
type lexer struct {
	source string
	offset int
	next   token
	err    error
}

func (l *lexer) fail(offset int, format string, args ...any) {
	if l.err == nil {
		position := utf8.RuneCountInString(l.source[:offset]) + 1
		l.err = fmt.Errorf("invalid selector at position %d: %s", position, fmt.Sprintf(format, args...))
	}
	l.offset = len(l.source)
	l.next = token{offset: l.offset}
}

// take returns the next token and scans the one after.
func (l *lexer) take() token {
	taken := l.next
	l.offset += len(blanks.FindString(l.source[l.offset:]))
	l.next = token{offset: l.offset}
	switch rest := l.source[l.offset:]; {
	case strings.HasPrefix(rest, "/*"):
		l.fail(l.offset, "comment is not closed")
	case rest != "":
		l.scan(rest)
	}
	return taken
}

func (l *lexer) scan(rest string) {
	for kind := symbolToken; kind <= stringToken; kind++ {
		text := lexemes[kind].FindString(rest)
		if text == "" {
			continue
		}
		l.next = token{kind, text, l.offset}
		l.offset += len(text)
		if kind == stringToken {
			l.next.text = strings.ReplaceAll(text[1:len(text)-1], "''", "'")
		} else if upper := strings.ToUpper(text); slices.Contains(keywords, upper) {
			l.next.kind, l.next.text = symbolToken, upper
		}
		return
	}
	switch r, _ := utf8.DecodeRuneInString(rest); r {
	case '\'':
		l.fail(l.offset, "string is not closed")
	case '"':
		l.fail(l.offset, "strings take single quotes")
	case '!':
		l.fail(l.offset, "unexpected '!'; use <> or NOT")
	default:
		l.fail(l.offset, "unexpected %q", r)
	}
}

// at reports whether the next token is one of the symbols.
func (l *lexer) at(symbols ...string) bool {
	return l.next.kind == symbolToken && slices.Contains(symbols, l.next.text)
}

// accept takes the next token if it is the symbol.
func (l *lexer) accept(symbol string) bool {
	found := l.at(symbol)
	if found {
		l.take()
	}
	return found
}

func (l *lexer) expect(symbol string) {
	if !l.accept(symbol) {
		l.unexpected(symbol)
	}
}

func (l *lexer) expectString() token {
	if l.next.kind != stringToken {
		l.unexpected("a string")
	}
	return l.take()
}

func (l *lexer) unexpected(want string) {
	l.fail(l.next.offset, "expected %s, found %s", want, l.next)
}
