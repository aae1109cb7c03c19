package result

import (
	"fmt"
	"slices"
	"strings"
)

// Tables returns Markdown: a heading and a table for each section.
func Tables(rows []Row) string {
	var out strings.Builder
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && rows[n].Section == rows[0].Section {
			n++
		}
		writeTable(&out, rows[:n])
		rows = rows[n:]
	}
	return out.String()
}

func writeTable(out *strings.Builder, rows []Row) {
	var contenders []string
	compared := false
	for _, r := range rows {
		for _, s := range r.Series {
			contenders = append(contenders, s.Contender)
		}
		compared = compared || r.verdict() != ""
	}
	// The Subject comes first, and the rest by name.
	slices.SortFunc(contenders, func(a, b string) int {
		return strings.Compare(strings.TrimPrefix(a, Subject), strings.TrimPrefix(b, Subject))
	})
	contenders = slices.Compact(contenders)

	line := func(first string, cell func(contender string) string, last string) {
		cells := []string{first}
		for _, contender := range contenders {
			cells = append(cells, cell(contender))
		}
		if compared {
			cells = append(cells, last)
		}
		fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | "))
	}
	fmt.Fprintf(out, "### %s\n\n", rows[0].Section)
	line("Measure", func(contender string) string { return contender }, "Against the best peer")
	line("---", func(string) string { return "--:" }, "---")
	for _, r := range rows {
		line(fmt.Sprintf("%s (`%s`)", r.Title, r.Measure), r.cell, r.verdict())
	}
	out.WriteString("\n")
}

func (r Row) cell(contender string) string {
	s, found := r.series(contender)
	if !found {
		return ""
	}
	text := r.Unit.Format(median(s.Values))
	if len(s.Values) > 1 {
		text += fmt.Sprintf(" ±%.0f%%", 100*s.spread())
	}
	if len(s.CPUMicros) > 0 {
		text += "<br>" + number(median(s.CPUMicros), 2) + " µs"
	}
	return text
}

// verdict gives the lead, and says whether the target was met. One that cannot be judged is left out.
func (r Row) verdict() string {
	var parts []string
	judge := func(met bool, target string) {
		if met {
			parts = append(parts, "meets "+target)
		} else {
			parts = append(parts, "**misses "+target+"**")
		}
	}
	if times, _ := r.lead(); times > 0 {
		parts = append(parts, number(times, 3)+"×")
		if r.Target.Lead > 0 {
			judge(times >= r.Target.Lead, fmt.Sprint(r.Target.Lead, "×"))
		}
	}
	if own, found := r.series(Subject); found && r.Target.Limit > 0 {
		judge(median(own.Values) <= r.Target.Limit, fmt.Sprint(r.Target.Limit, r.Unit))
	}
	return strings.Join(parts, ", ")
}
