package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mqchaos/mqchaos/harness/check"
)

// plainWords says what each class of anomaly means to a user. An entry with a
// noun is about that many of them.
var plainWords = map[check.Class]struct{ noun, what string }{
	check.Lost:             {"confirmed message", "lost"},
	check.Stuck:            {"confirmed message", "left stuck on another node"},
	check.Corrupt:          {"message", "changed on the way"},
	check.Phantom:          {"message", "delivered but never sent"},
	check.RefusedDelivered: {"message", "refused and then delivered"},
	check.Misrouted:        {"message", "delivered to the wrong place"},
	check.Duplicate:        {"message", "delivered again after being acknowledged"},
	check.Reordered:        {"message", "delivered out of order"},
	check.Early:            {"scheduled message", "delivered early"},
	check.Late:             {"scheduled message", "delivered late"},
	check.SplitBrain:       {what: "Two nodes were active at once."},
	check.TornTransaction:  {what: "Only part of a transaction took effect."},
	check.RestartFailed:    {what: "A node did not start again."},
	check.Unavailable:      {what: "Traffic did not resume."},
	check.Outage:           {what: "Traffic paused for longer than the budget."},
}

func inPlainWords(class check.Class, count int) string {
	words, known := plainWords[class]
	switch {
	case !known:
		return fmt.Sprintf("A promise was broken: %s.", class)
	case words.noun == "":
		return words.what
	case count == 1:
		return fmt.Sprintf("1 %s was %s.", words.noun, words.what)
	}
	return fmt.Sprintf("%s were %s.", counted(count, words.noun), words.what)
}

// headline is the reason for the verdict, in a sentence or two.
func (r Run) headline() string {
	switch verdict := r.Verdict(); {
	case verdict == check.Fail:
		return r.gravestViolations()
	case r.Error != "":
		first, _, _ := strings.Cut(r.Error, "\n")
		return "No verdict: " + clip(first, 200)
	case verdict == check.Inconclusive:
		return "Nothing went wrong that could be seen, but this run does not prove the promises."
	case len(r.Streams) == 0:
		return "The test passed on its own assertions. No traffic was judged."
	}
	confirmed, excused := 0, 0
	for _, s := range r.Streams {
		confirmed += s.Counts.Confirmed
		excused += s.Counts.Dropped + s.Counts.Expired + s.Counts.DeadLettered
	}
	if excused > 0 {
		return fmt.Sprintf("Every promise held for %s. %s dropped, expired or dead-lettered, as allowed.",
			counted(confirmed, "confirmed message"), thousands(excused))
	}
	return fmt.Sprintf("Every promise held: %s, none lost.", counted(confirmed, "confirmed message"))
}

func (r Run) gravestViolations() string {
	var sentences []string
	counts := r.anomalies()
	for _, s := range r.Streams {
		for _, a := range s.Anomalies {
			if sentence := inPlainWords(a.Class, counts[a.Class]); !slices.Contains(sentences, sentence) {
				sentences = append(sentences, sentence)
			}
		}
	}
	return strings.Join(sentences[:min(len(sentences), 2)], " ")
}

// explanations back the headline up: what was found, or else what was survived.
func (r Run) explanations() []string {
	var lines []string
	for _, s := range r.Streams {
		for _, reason := range reasons(s) {
			lines = append(lines, s.Stream+": "+reason)
		}
		if s.Verdict == check.Pass && len(s.Faults) > 0 {
			lines = append(lines, fmt.Sprintf("%s came through %s (%s). At worst, producers waited %s and consumers %s.",
				s.Stream, counted(len(s.Faults), "fault"), countFaults(s.Faults), short(s.ProducerOutage.Worst), short(s.ConsumerOutage.Worst)))
		} else if s.Verdict == check.Pass {
			lines = append(lines, s.Stream+" met no fault.")
		}
	}
	for _, n := range r.Nodes {
		if kills := n.memoryKills(); kills > 0 {
			lines = append(lines, fmt.Sprintf("%s ran out of memory in %s of %d.", n.Name, counted(kills, "boot"), len(n.Boots)))
		}
	}
	if r.TestPassed && r.Verdict() != check.Pass {
		lines = append(lines, "The test accepted this verdict, and passed.")
	}
	return lines
}

func (n Node) memoryKills() (kills int) {
	for _, boot := range n.Boots {
		if boot.OutOfMemory {
			kills++
		}
	}
	return kills
}
