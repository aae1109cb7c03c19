package check

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/words"
)

// idsInSummary is how many ids a summary spells out.
const idsInSummary = 8

type groupKey struct {
	cause
	fault *fault
}

type group struct {
	groupKey
	ids         []uint64
	firstSentAt time.Duration
	at          time.Duration
}

// anomalies gathers the findings. A message counts once for each cause.
func (s *stream) anomalies() []Anomaly {
	type subject struct {
		cause
		id uint64
	}
	var groups []*group
	byKey, counted := map[groupKey]*group{}, map[subject]bool{}
	for _, f := range s.findings {
		// Loss is found once a message, and can run to millions: spare the map.
		if !f.incident && f.class != Lost {
			if counted[subject{f.cause, f.id}] {
				continue
			}
			counted[subject{f.cause, f.id}] = true
		}
		key := groupKey{f.cause, cmp.Or(f.fault, s.blame(f.from, f.to, f.pivot))}
		g := byKey[key]
		if g == nil {
			g = &group{groupKey: key, firstSentAt: never, at: f.pivot}
			groups, byKey[key] = append(groups, g), g
		}
		g.ids, g.firstSentAt = append(g.ids, f.id), min(g.firstSentAt, f.sentAt)
	}
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Compare(slices.Index(gravestFirst, a.class), slices.Index(gravestFirst, b.class))
	})
	var anomalies []Anomaly
	for _, g := range groups {
		anomalies = append(anomalies, s.anomaly(g))
	}
	return anomalies
}

func (s *stream) anomaly(g *group) Anomaly {
	a := Anomaly{Class: g.class, Count: len(g.ids), Node: g.node, At: g.at, Summary: g.what + g.sub.suffix()}
	if g.sub != nil {
		a.Subscription = g.sub.name
	}
	if !g.incident {
		slices.Sort(g.ids)
		a.IDs = g.ids
		subject := plural(a.Count, "message")
		if g.class == Lost || g.class == Stuck {
			subject = fmt.Sprintf("%d of %s", a.Count, plural(s.counts.Confirmed, "confirmed message"))
		}
		a.Summary = fmt.Sprintf("%s %s (%s)", subject, a.Summary, listIDs(a.IDs))
	}
	if g.fault != nil {
		a.Fault = new(s.faultResult(g.fault))
		a.Summary += ", " + g.timing()
	}
	return a
}

func (g *group) timing() string {
	lead := g.fault.beganAt - g.firstSentAt
	switch {
	case g.firstSentAt == never:
		return fmt.Sprintf("after %v", g.fault)
	case lead <= 0:
		return fmt.Sprintf("sent during %v", g.fault)
	case len(g.ids) > 1:
		return fmt.Sprintf("sent up to %v before %v", words.Round(lead), g.fault)
	}
	return fmt.Sprintf("sent %v before %v", words.Round(lead), g.fault)
}

func (sub *subscription) suffix() string {
	if sub == nil || sub.name == "" {
		return ""
	}
	return fmt.Sprintf(" at subscription %q", sub.name)
}

func listIDs(ids []uint64) string {
	var shown []string
	for _, id := range ids[:min(len(ids), idsInSummary)] {
		shown = append(shown, strconv.FormatUint(id, 10))
	}
	switch list := strings.Join(shown, ", "); {
	case len(ids) == 1:
		return "id " + list
	case len(ids) > len(shown):
		return fmt.Sprintf("ids %s and %d more", list, len(ids)-len(shown))
	default:
		return "ids " + list
	}
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
