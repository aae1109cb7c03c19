package scenarios

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/fault"
)

// A summary runs the subtests of a mix of faults, and ends it with a table: a row for each.
type summary struct {
	t       *testing.T
	offered int // More than the rows, if only some subtests were chosen.

	mu   sync.Mutex
	rows []summaryRow
}

type summaryRow struct {
	name    string
	failed  bool
	faults  []fault.Fault
	results []check.Result
}

// newSummary prints when the test's subtests have ended. It gives all of them
// one seed, so that the make target repeats the run.
func newSummary(t *testing.T, target string) *summary {
	skipOnActiveMQ(t, "it does not outlive a frozen master or a damaged store")
	seed := cmp.Or(os.Getenv("MQCHAOS_SEED"), fmt.Sprint(rand.Uint32()))
	t.Setenv("MQCHAOS_SEED", seed)
	s := &summary{t: t}
	t.Cleanup(func() {
		if len(s.rows) == 0 {
			t.Error("no topology has that name")
			return
		}
		s.print(t.Output())
		fmt.Fprintf(t.Output(), "to repeat it: make %s SEED=%s%s\n", target, seed, s.only())
	})
	return s
}

// run starts a parallel subtest, which fills in its row.
func (s *summary) run(name string, subtest func(*testing.T, *summaryRow)) {
	s.offered++
	s.t.Run(name, func(t *testing.T) {
		t.Parallel()
		row := summaryRow{name: name}
		t.Cleanup(func() { // After the stack's, which may yet fail the test.
			row.failed = t.Failed()
			s.mu.Lock()
			defer s.mu.Unlock()
			s.rows = append(s.rows, row)
		})
		subtest(t, &row)
	})
}

func (s *summary) only() string {
	if len(s.rows) == s.offered {
		return ""
	}
	var names []string
	for _, row := range s.rows {
		names = append(names, row.name)
	}
	return " ONLY='" + strings.Join(names, "|") + "'"
}

func (s *summary) print(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprint(table, "summary\tresult\tconfirmed\tlost\tfaults")
	for _, kind := range fault.Kinds() {
		fmt.Fprint(table, "\t", kind)
	}
	fmt.Fprintln(table)
	slices.SortFunc(s.rows, func(a, b summaryRow) int { return strings.Compare(a.name, b.name) })
	total := summaryRow{name: "total"}
	for _, row := range s.rows {
		row.print(table)
		total.failed = total.failed || row.failed
		total.faults, total.results = append(total.faults, row.faults...), append(total.results, row.results...)
	}
	total.print(table)
}

func (r summaryRow) print(table io.Writer) {
	if len(r.results) == 0 { // To say that none was lost would claim too much.
		fmt.Fprintf(table, "%s\tFAIL\t-\t-\t-%s\n", r.name, strings.Repeat("\t-", len(fault.Kinds())))
		return
	}
	result, confirmed, lost, kinds := "pass", 0, 0, map[fault.Kind]int{}
	if r.failed {
		result = "FAIL"
	}
	for _, stream := range r.results {
		confirmed, lost = confirmed+stream.Counts.Confirmed, lost+stream.Counts.Lost
	}
	for _, f := range r.faults {
		kinds[f.Kind]++
	}
	fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d", r.name, result, confirmed, lost, len(r.faults))
	for _, kind := range fault.Kinds() {
		fmt.Fprint(table, "\t", kinds[kind])
	}
	fmt.Fprintln(table)
}
