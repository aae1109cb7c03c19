package report

import (
	"fmt"
	"strings"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
	"github.com/mqchaos/mqchaos/harness/internal/words"
)

// maxReasons is how many reasons are shown for a stream. result.json has them all.
const maxReasons = 10

// Failure says why the run did not pass, a line for each reason, and where to
// look next. It is what a failing test prints, and is empty for a pass.
func (r Run) Failure() string {
	if r.Verdict() == check.Pass {
		return ""
	}
	lines := r.runReasons()
	for _, s := range r.Streams {
		for _, reason := range reasons(s) {
			lines = append(lines, s.Stream+": "+reason)
		}
	}
	return joinLines(lines) + "; " + words.Printable(r.evidence())
}

// Text is the whole report for a terminal. It ends with a newline.
func (r Run) Text() string {
	lines := append([]string{"verdict: " + strings.ToUpper(string(r.Verdict()))}, r.runReasons()...)
	for _, s := range r.Streams {
		lines = append(append(lines, ""), streamLines(s)...)
	}
	lines = append(append(lines, ""), r.describeTargets()...)
	for _, note := range r.Notes {
		lines = append(lines, "note: "+note)
	}
	return joinLines(append(lines, r.evidence())) + "\n"
}

func (r Run) runReasons() []string {
	if doubt := r.doubt(); doubt != "" {
		return []string{"inconclusive: " + doubt}
	}
	return nil
}

func (r Run) evidence() string {
	if r.Dir == "" {
		return fmt.Sprintf("seed %d", r.Seed)
	}
	return fmt.Sprintf("seed %d; history and logs in %s", r.Seed, r.Dir)
}

func reasons(s check.Result) []string {
	var lines []string
	for _, a := range s.Anomalies {
		lines = append(lines, fmt.Sprintf("%s: %s", a.Class, a.Summary))
	}
	for _, doubt := range s.Inconclusive {
		lines = append(lines, "inconclusive: "+doubt)
	}
	if more := len(lines) - maxReasons; more > 0 {
		lines = append(lines[:maxReasons], fmt.Sprintf("and %d more in %s", more, folder.Result))
	}
	return lines
}

func streamLines(s check.Result) []string {
	lines := []string{heading(s)}
	row := func(label, format string, args ...any) {
		lines = append(lines, fmt.Sprintf("  %-11s ", label)+fmt.Sprintf(format, args...))
	}
	for _, reason := range reasons(s) {
		lines = append(lines, "  "+reason)
	}
	c := s.Counts
	row("sends", "%d confirmed%s", c.Confirmed, unlessZero(
		tally{c.Refused, "refused"}, tally{c.Unknown, "unknown"}, tally{c.Retries, "retried"}))
	row("deliveries", "%d delivered, %d lost, %d redelivered%s", c.Delivered, c.Lost, c.Redelivered, unlessZero(
		tally{c.Duplicates, "duplicated"}, tally{c.Stuck, "stuck"}, tally{c.Expired, "expired"},
		tally{c.DeadLettered, "dead-lettered"}, tally{c.Dropped, "non-persistent and dropped"}))
	for _, sub := range s.Subscriptions {
		row("subscriber", "%s: %d owed, %d delivered, %d lost", sub.Name, sub.Owed, sub.Delivered, sub.Lost)
	}
	if len(s.Checked) > 0 {
		row("checked", "%s", describeCoverage(s))
	}
	if len(s.Faults) > 0 {
		row("faults", "%s", describeFaults(s))
		row("outage", "producers: median %v, worst %v", words.Round(s.ProducerOutage.Median), words.Round(s.ProducerOutage.Worst))
		row("", "consumers: median %v, worst %v", words.Round(s.ConsumerOutage.Median), words.Round(s.ConsumerOutage.Worst))
	}
	for _, note := range s.NotJudged {
		row("not judged", "%s", note)
	}
	return lines
}

func heading(s check.Result) string {
	text := s.Stream
	switch {
	case s.ReceiveFrom != "" && s.ReceiveFrom != s.SendTo:
		text += fmt.Sprintf(" (%s to %s)", s.SendTo, s.ReceiveFrom)
	case s.SendTo != "":
		text += fmt.Sprintf(" (%s)", s.SendTo)
	}
	text += ": " + string(s.Verdict)
	if len(s.Promises) > 0 {
		text += fmt.Sprintf(" %v", s.Promises)
	}
	return text
}

type tally struct {
	n    int
	what string
}

func unlessZero(tallies ...tally) string {
	var text strings.Builder
	for _, t := range tallies {
		if t.n > 0 {
			fmt.Fprintf(&text, ", %d %s", t.n, t.what)
		}
	}
	return text.String()
}

func describeCoverage(s check.Result) string {
	var parts []string
	for _, c := range s.Checked {
		parts = append(parts, fmt.Sprintf("%s on %d", c.Guarantee, c.Messages))
	}
	return strings.Join(parts, ", ")
}

// describeFaults counts the faults by kind, and says what they achieved.
func describeFaults(s check.Result) string {
	text := countFaults(s.Faults) + "; " + counted(s.Takeovers, "takeover") + unlessZero(tally{s.Counts.Unavailable, "unavailable"})
	consumerFaultCount, busyCount := 0, 0
	for _, f := range s.Faults {
		if f.Unprocessed != nil {
			consumerFaultCount++
			busyCount += min(*f.Unprocessed, 1)
		}
	}
	if consumerFaultCount > 0 {
		text += fmt.Sprintf("; the consumer had unprocessed messages in %d of its %d", busyCount, consumerFaultCount)
	}
	return text
}

// describeTargets returns one line, or none if the run had no random faults.
func (r Run) describeTargets() []string {
	var parts []string
	for _, target := range r.Targets {
		if target.Faults == 0 {
			parts = append(parts, target.Name+" never hit")
		} else {
			parts = append(parts, fmt.Sprintf("%s %s", target.Name, counted(target.Faults, "fault")))
		}
	}
	if len(parts) == 0 {
		return nil
	}
	return []string{"targets: " + strings.Join(parts, ", ")}
}

func countFaults(faults []check.Fault) string {
	var kinds []string
	counts := map[string]int{}
	for _, f := range faults {
		if counts[f.Kind]++; counts[f.Kind] == 1 {
			kinds = append(kinds, f.Kind)
		}
	}
	for i, kind := range kinds {
		kinds[i] = fmt.Sprintf("%d %s", counts[kind], kind)
	}
	return strings.Join(kinds, ", ")
}

// joinLines indents the rest of an entry that has several lines, such as an error
// that quotes a log, so that none of them can pass for the report's own.
func joinLines(lines []string) string {
	for i, line := range lines {
		margin := line[:len(line)-len(strings.TrimLeft(line, " "))]
		lines[i] = margin + words.Indent(line, len(margin)+4)
	}
	return strings.Join(lines, "\n")
}
