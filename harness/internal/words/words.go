// Package words puts times and foreign text into the form in which people read them.
package words

import (
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Round rounds a duration as summaries show it: to the millisecond, or below one
// to the microsecond.
func Round(d time.Duration) time.Duration {
	if d < time.Millisecond {
		return d.Round(time.Microsecond)
	}
	return d.Round(time.Millisecond)
}

// Printable escapes whatever could move the cursor or forge a line.
func Printable(s string) string {
	var text strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			text.WriteRune(r)
		} else {
			text.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return text.String()
}

// Indent makes a message [Printable] line by line, and moves all but the first to
// the right. It drops blank lines, after which Markdown would be interpreted again.
func Indent(text string, width int) string {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(text)) {
		if line = strings.TrimRightFunc(line, unicode.IsSpace); line != "" {
			lines = append(lines, Printable(strings.ReplaceAll(line, "\t", "  ")))
		}
	}
	return strings.Join(lines, "\n"+strings.Repeat(" ", width))
}
