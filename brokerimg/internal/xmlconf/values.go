package xmlconf

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Verbatim takes any text as it is.
func Verbatim(text string) (string, error) { return text, nil }

// Name takes text that is not blank, and trims it.
func Name(text string) (string, error) {
	if text = strings.TrimSpace(text); text != "" {
		return text, nil
	}
	return "", errors.New("is empty")
}

// Bool takes the spellings that Spring does.
func Bool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%.40q is not true or false", text)
}

// Int returns a parser of whole numbers from low to high.
func Int(low, high int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || n < low || n > high {
			return 0, fmt.Errorf("%.40q is not a whole number from %d to %d", text, low, high)
		}
		return n, nil
	}
}

// Float takes a finite number that is not negative.
func Float(text string) (float64, error) {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, fmt.Errorf("%.40q is not a number of 0 or more", text)
	}
	return n, nil
}

// Millis takes a number of milliseconds. Java's two spellings of "none", -1 and 0, both give 0, and
// more than a century gives a century.
func Millis(text string) (time.Duration, error) {
	const century = 100 * 365 * 24 * time.Hour
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || n < -1 {
		return 0, fmt.Errorf("%.40q is not a whole number of milliseconds", text)
	}
	return time.Duration(min(max(n, 0), century.Milliseconds())) * time.Millisecond, nil
}

var sizeSyntax = regexp.MustCompile(`^(\d+)\s*([kmg]?)b?$`)

// Size takes a number of bytes, such as "1024", "512KB", "64 mb" or "1g", in powers of 1024.
func Size(text string) (int64, error) {
	parts := sizeSyntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return 0, fmt.Errorf("%.40q is not a size: write a whole number and b, kb, mb or gb", text)
	}
	shift := map[string]int{"k": 10, "m": 20, "g": 30}[parts[2]]
	n, err := strconv.ParseInt(parts[1], 10, 64)
	if err != nil || n > math.MaxInt64>>shift {
		return 0, fmt.Errorf("size %.40q is too large", text)
	}
	return n << shift, nil
}
