package report

import (
	_ "embed"
	"html/template"
	"io"
	"strings"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/words"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string

	// The page has no script, and its policy forbids one.
	pageTemplate = template.Must(template.New("").Funcs(template.FuncMap{
		"text": words.Printable, "short": short, "stamp": stamp, "thousands": thousands, "counted": counted,
		"plainly": inPlainWords, "memoryKills": Node.memoryKills, "coverage": describeCoverage, "faults": describeFaults,
	}).Parse(pageSource))
)

type page struct {
	Run
	Style                        template.CSS
	Title, Headline, CommandLine string
	Explanations                 []string
	ErrorLines                   []string
	HistoryProblem               error
	Timeline                     *timeline
	Stories                      []*story
	Anomalies                    int
	Accounts                     []account
	Logs                         []nodeLog
}

// An account is one judged stream.
type account struct {
	check.Result
	Outages []outageRow
}

func (r Run) writePage(out io.Writer) error {
	stories, lives, anomalies := r.stories()
	d := r.digest(lives)
	for _, s := range stories {
		d.tell(s)
	}
	p := page{
		Run: r, Style: template.CSS(pageStyle), Title: r.title(), Headline: r.headline(), CommandLine: r.commandLine(),
		Explanations: r.explanations(), HistoryProblem: d.problem,
		Timeline: d.timeline(r.Nodes, stories), Stories: stories, Anomalies: anomalies, Logs: r.readLogs(d.wall, stories),
	}
	if doubt := r.doubt(); !strings.HasSuffix(p.Headline, doubt) {
		p.ErrorLines = strings.Split(clip(doubt, 32<<10), "\n")
	}
	for _, s := range r.Streams {
		p.Accounts = append(p.Accounts, account{s, d.outages(s)})
	}
	return pageTemplate.Execute(out, p)
}
