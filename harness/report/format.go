package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/mqchaos/mqchaos/harness/internal/words"
)

var safeInShell = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// commandLine can be pasted into a POSIX shell.
func (r Run) commandLine() string {
	command := slices.Clone(r.Command)
	for i, word := range command {
		if !safeInShell.MatchString(word) {
			command[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(command, " ")
}

var english = message.NewPrinter(language.English)

func thousands(n int) string { return english.Sprint(n) }

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return thousands(n) + " " + noun
}

func short(d time.Duration) string { return words.Round(d).String() }

// stamp gives a time in the run a fixed number of decimals, so that columns align.
func stamp(at time.Duration) string { return fmt.Sprintf("%.3fs", at.Seconds()) }

func clip(s string, maxBytes int) string {
	if len(s) <= maxBytes {
		return s
	}
	return strings.ToValidUTF8(s[:maxBytes], "") + "…"
}
