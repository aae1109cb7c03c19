package xmlconf

import (
	"errors"
	"fmt"
	"strings"
)

// Lookup returns the value of a placeholder. An error that wraps ErrUndefined lets the placeholder's
// default stand in.
type Lookup func(name string) (string, error)

// ErrUndefined says that a placeholder has no value.
var ErrUndefined = errors.New("not defined")

// The limits on the expansion of one value.
const (
	MaxPlaceholders = 256
	MaxValueBytes   = 1 << 20
)

// expand resolves ${name} and ${name:default}, which may nest and may yield further placeholders.
func (lookup Lookup) expand(text string) (string, error) {
	if lookup == nil {
		return text, nil
	}
	written := text
	for range MaxPlaceholders + 1 {
		before, rest, _ := strings.Cut(text, "${")
		end := closingBrace(rest)
		if end < 0 {
			return text, nil
		}
		name, fallback, hasFallback := strings.Cut(rest[:end], ":")
		if inner := strings.LastIndex(name, "${"); inner >= 0 { // the name is itself computed
			before, rest = before+"${"+name[:inner], rest[inner+2:]
			end = closingBrace(rest)
			name, fallback, hasFallback = strings.Cut(rest[:end], ":")
		}
		value, err := lookup(name)
		if hasFallback && errors.Is(err, ErrUndefined) {
			value, err = fallback, nil
		}
		if err != nil && !strings.Contains(written, "${"+name) { // the name may be a piece of a password
			return "", fmt.Errorf("a placeholder that another one yields: %w", err)
		}
		if err != nil {
			return "", fmt.Errorf("placeholder ${%.80s}: %w", name, err)
		}
		if text = before + value + rest[end+1:]; len(text) > MaxValueBytes {
			return "", fmt.Errorf("placeholders expand to more than %d bytes", MaxValueBytes)
		}
	}
	return "", fmt.Errorf("a placeholder refers to itself, or there are more than %d", MaxPlaceholders)
}

// closingBrace returns the index of the brace that closes one opened just before text, or -1.
func closingBrace(text string) int {
	depth := 1
	for i := range len(text) {
		switch text[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}
