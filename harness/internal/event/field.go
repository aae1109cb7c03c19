package event

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A field moves one name=value pair between a line and an [Event].
type field struct {
	name    string
	repeats bool
	isZero  func(*Event) bool
	write   func([]byte, *Event) []byte
	read    func(*Event, []byte) error
}

type integer interface {
	uint8 | uint32 | uint64 | time.Duration
}

func number[T integer](name string, at func(*Event) *T) field {
	return field{
		name:   name,
		isZero: func(e *Event) bool { return *at(e) <= 0 },
		write: func(line []byte, e *Event) []byte {
			return strconv.AppendUint(appendName(line, name), uint64(max(*at(e), 0)), 10)
		},
		read: func(e *Event, value []byte) (err error) {
			*at(e), err = parseNumber[T](value)
			return err
		},
	}
}

func parseNumber[T integer](value []byte) (T, error) {
	n, err := strconv.ParseUint(string(value), 10, 64)
	if err != nil || T(n) < 0 || uint64(T(n)) != n {
		return 0, fmt.Errorf("%.40q is not a whole number in range", value)
	}
	return T(n), nil
}

func flag(name string, at func(*Event) *bool) field {
	return field{
		name:   name,
		isZero: func(e *Event) bool { return !*at(e) },
		write: func(line []byte, e *Event) []byte {
			return strconv.AppendBool(appendName(line, name), *at(e))
		},
		read: func(e *Event, value []byte) (err error) {
			if *at(e), err = strconv.ParseBool(string(value)); err != nil {
				return fmt.Errorf("%.40q is neither true nor false", value)
			}
			return nil
		},
	}
}

// text is a string field, limited to the allowed values if any are given.
func text[T ~string](name string, at func(*Event) *T, allowed ...T) field {
	return field{
		name:   name,
		isZero: func(e *Event) bool { return *at(e) == "" },
		write: func(line []byte, e *Event) []byte {
			return appendText(appendName(line, name), string(*at(e)))
		},
		read: func(e *Event, value []byte) error {
			s, err := parseText(value)
			if err == nil && len(allowed) > 0 && !slices.Contains(allowed, T(s)) {
				return fmt.Errorf("%.40q is not one of %v", s, allowed)
			}
			*at(e) = T(s)
			return err
		},
	}
}

// list is a string field that is written once for each element.
func list(name string, at func(*Event) *[]string) field {
	return field{
		name:    name,
		repeats: true,
		isZero:  func(e *Event) bool { return len(*at(e)) == 0 },
		write: func(line []byte, e *Event) []byte {
			for _, s := range *at(e) {
				line = appendText(appendName(line, name), s)
			}
			return line
		},
		read: func(e *Event, value []byte) error {
			s, err := parseText(value)
			*at(e) = append(*at(e), s)
			return err
		},
	}
}

func appendName(line []byte, name string) []byte {
	return append(append(append(line, ' '), name...), '=')
}

func appendText(line []byte, s string) []byte {
	needsQuotes := func(r rune) bool { return r <= ' ' || r > '~' || r == '"' }
	if s != "" && !strings.ContainsFunc(s, needsQuotes) {
		return append(line, s...)
	}
	quoted, _ := json.Marshal(s) // cannot fail for a string
	return append(line, quoted...)
}

func parseText(value []byte) (string, error) {
	if len(value) == 0 {
		return "", errors.New("no value")
	}
	if value[0] != '"' {
		return string(value), nil
	}
	var s string
	if json.Unmarshal(value, &s) != nil {
		return "", fmt.Errorf("%.40q is not a JSON string", value)
	}
	return s, nil
}
