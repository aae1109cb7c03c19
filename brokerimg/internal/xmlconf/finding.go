package xmlconf

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// Outcome is what became of a setting.
type Outcome string

// The outcomes.
const (
	Honoured Outcome = "honoured"
	Ignored  Outcome = "ignored"
	Refused  Outcome = "refused"
)

// Finding is the outcome of one setting.
type Finding struct {
	File    string
	Line    int // 0 for the file as a whole
	Outcome Outcome
	Setting string // such as "<kahaDB directory>"; empty for the file as a whole
	Reason  string // empty if honoured
}

// String returns "file:line: setting: reason", without the parts that are missing.
func (f Finding) String() string {
	parts := []string{f.File, f.Setting, f.Reason}
	if f.Line > 0 {
		parts[0] = fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// Findings are in the order of their lines.
type Findings []Finding

// With returns the findings that have the given outcome.
func (all Findings) With(outcome Outcome) Findings {
	return slices.DeleteFunc(slices.Clone(all), func(f Finding) bool { return f.Outcome != outcome })
}

// Add records the outcome of a setting from outside the file, as Element.Report does.
func (all *Findings) Add(setting string, err error) {
	outcome, reason := classifyError(err)
	*all = append(*all, Finding{Outcome: outcome, Setting: printable(setting), Reason: printable(reason)})
}

// Err returns every refusal, one to a line, or nil.
func (all Findings) Err() error {
	var refusals []error
	for _, f := range all.With(Refused) {
		refusals = append(refusals, errors.New(f.String()))
	}
	return errors.Join(refusals...)
}

// WriteReport lists the findings by outcome, the worst last, and counts them.
func (all Findings) WriteReport(w io.Writer) error {
	var report strings.Builder
	var counts []string
	for _, outcome := range []Outcome{Honoured, Ignored, Refused} {
		findings := all.With(outcome)
		for _, f := range findings {
			fmt.Fprintf(&report, "%-8s  %s\n", outcome, f)
		}
		counts = append(counts, fmt.Sprintf("%d %s", len(findings), outcome))
	}
	_, err := fmt.Fprintf(w, "%s%s\n", report.String(), strings.Join(counts, ", "))
	return err
}

// Findings returns what has been found so far.
func (d *Document) Findings() Findings {
	slices.SortStableFunc(d.findings, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
	return d.findings
}

func (d *Document) note(line int, outcome Outcome, setting, reason string) {
	d.findings = append(d.findings, Finding{d.file, line, outcome, printable(setting), printable(reason)})
	if outcome == Refused {
		d.refusals++
	}
}

// printable keeps a file's text from breaking a line or steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// Skip is the error by which a rule says that a setting is ignored, and why.
type Skip string

func (s Skip) Error() string { return string(s) }

// Report records the outcome of the element: honoured for nil, ignored for a Skip, and otherwise
// refused. It serves the checks that must wait until other elements have been read.
func (e *Element) Report(err error) { e.report("<"+e.Name+">", err) }

func (e *Element) report(setting string, err error) {
	outcome, reason := classifyError(err)
	e.document.note(e.Line, outcome, setting, reason)
}

func classifyError(err error) (outcome Outcome, reason string) {
	switch _, skipped := errors.AsType[Skip](err); {
	case err == nil:
		return Honoured, ""
	case skipped:
		return Ignored, err.Error()
	default:
		return Refused, err.Error()
	}
}
