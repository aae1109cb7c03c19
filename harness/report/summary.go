package report

import (
	"bytes"
	"errors"
	"fmt"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/words"
)

// GitHub drops a step's whole summary if it is over 1 MiB. The margin is for runs
// that end at the same moment.
const maxStepSummaryBytes = 900 << 10

// The summary is one HTML block with no blank line, inside which Markdown is not
// interpreted. So escaping for HTML is all it takes to keep foreign text as text.
var summaryTemplate = template.Must(template.New("").Parse(`<details{{if .Open}} open{{end}}>
<summary>{{.Mark}} <b>{{.Verdict}}</b> <code>{{.Title}}</code> {{.Headline}}</summary>
<pre>{{.Text}}</pre>
</details>

`))

var marks = map[check.Verdict]string{check.Pass: "✅", check.Fail: "❌", check.Inconclusive: "⚠️"}

func (r Run) writeSummary(out io.Writer) error {
	lines := append(r.runReasons(), r.explanations()...)
	for _, s := range r.Streams {
		s.Anomalies, s.Inconclusive = nil, nil // They are among the explanations.
		lines = append(lines, streamLines(s)...)
	}
	lines = append(lines, r.describeTargets()...)
	lines = append(lines, fmt.Sprintf("seed %d; evidence in %s", r.Seed, filepath.Base(r.Dir)))
	if len(r.Command) > 0 {
		lines = append(lines, r.commandLine())
	}
	verdict := r.Verdict()
	return summaryTemplate.Execute(out, struct {
		Open                                 bool
		Mark, Verdict, Title, Headline, Text string
	}{
		verdict != check.Pass && !r.TestPassed, marks[verdict], strings.ToUpper(string(verdict)),
		words.Printable(r.title()), words.Printable(r.headline()), clip(joinLines(lines), 16<<10),
	})
}

// AppendStepSummary adds the run to the summary of the current GitHub Actions
// step. It does nothing elsewhere, or once that summary is nearly full.
func (r Run) AppendStepSummary() error {
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return nil
	}
	if info, err := os.Stat(path); err == nil && info.Size() > maxStepSummaryBytes {
		return nil
	}
	var summary bytes.Buffer
	if err := r.writeSummary(&summary); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return fmt.Errorf("add to the step summary: %w", err)
	}
	_, err = file.Write(summary.Bytes()) // One write, so that parallel runs do not interleave.
	return errors.Join(err, file.Close())
}
