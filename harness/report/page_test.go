package report_test

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/fs"

	"github.com/mqchaos/mqchaos/compose/images"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
	"github.com/mqchaos/mqchaos/harness/report"
)

const markup = `</pre></style><img src=x><script>alert(1)</script>`

// savedFailure is a folder in which all foreign text is markup.
func savedFailure(t *testing.T) report.Run {
	run := failedRun(t)
	run.Name, run.Command, run.Began = markup, []string{markup}, time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	run.Dir = fs.NewDir(t, "run", fs.WithFile(folder.History, oneLost), fs.WithDir(folder.Logs,
		fs.WithFile("broker-b.log", "2027-01-02T00:00:01.025Z took over "+markup+strings.Repeat("x", 500)+"\n"))).Path()
	assert.NilError(t, run.SaveAll())
	return run
}

func read(t testing.TB, dir, name string) string {
	text, err := os.ReadFile(filepath.Join(dir, name))
	assert.NilError(t, err)
	return string(text)
}

// container is a browser that has no network, and ends when its input closes.
type container struct {
	t     *testing.T
	image string
}

func (container) Wait() {}

func (c container) Allocate(ctx context.Context, options ...chromedp.BrowserOption) (*chromedp.Browser, error) {
	cmd := exec.Command("docker", "run", "--rm", "--interactive", "--network=none", c.image)
	in, err := cmd.StdinPipe()
	assert.NilError(c.t, err)
	out, err := cmd.StdoutPipe()
	assert.NilError(c.t, err)
	assert.NilError(c.t, cmd.Start())
	c.t.Cleanup(func() { in.Close(); _ = cmd.Wait() }) // How it ends is not under test.
	return chromedp.NewBrowserTransport(ctx, chromedp.NewPipeConn(out, in), options...)
}

func TestThePageInChromium(t *testing.T) {
	image, err := images.Chromium(t.Context())
	assert.NilError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	ctx, release := chromedp.NewAllocatorContext(ctx, container{t, image})
	defer release()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	ask := func(expression string) string {
		answer, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
		assert.NilError(t, err)
		return answer
	}
	page, err := json.Marshal(read(t, savedFailure(t).Dir, folder.Page))
	assert.NilError(t, err)
	ask(fmt.Sprintf("[document.write(%s), document.close()]", page))

	for selector, want := range map[string]string{
		"h1":          "1 confirmed message was lost.",
		".lives":      "broker-a confirmed it",
		".story .log": "took over " + markup,
		".producers":  "44ms",
		".lane .down": "kill",
	} {
		assert.Check(t, cmp.Contains(ask(fmt.Sprintf("document.querySelector(%q).textContent", selector)), want))
	}
	assert.Equal(t, ask(`document.querySelectorAll(".lane").length`), "2")
	assert.Equal(t, ask(`document.querySelectorAll("script, [src], [href]").length`), "0")
	assert.Equal(t, ask(`document.querySelector(".throughput path").getBBox().width > 90`), "true")

	assert.NilError(t, chromedp.Do(ctx, chromedp.EmulateViewport(360, 800)))
	for scheme, paper := range map[string]string{"light": "rgb(255, 255, 255)", "dark": "rgb(17, 21, 26)"} {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		assert.NilError(t, err)
		assert.Equal(t, ask("getComputedStyle(document.body).backgroundColor"), paper)
		assert.Equal(t, ask("document.documentElement.scrollWidth <= innerWidth"), "true")
	}
}

func TestASavedFolderGivesTheSameReports(t *testing.T) {
	dir := savedFailure(t).Dir
	for _, name := range []string{folder.Page, folder.JUnit, folder.Summary} {
		first := read(t, dir, name)
		assert.Assert(t, !strings.Contains(first, "<img"), name)
		assert.NilError(t, os.Remove(filepath.Join(dir, name)))
		loaded, err := report.Load(dir)
		assert.NilError(t, err)
		assert.NilError(t, loaded.SaveAll())
		assert.Equal(t, read(t, dir, name), first)
	}
}

func TestJUnitTellsFailureFromDoubt(t *testing.T) {
	run := savedFailure(t)
	run.Error = "timed out\x00"
	assert.NilError(t, run.SaveAll())
	var junit struct {
		Failure struct {
			Message string `xml:"message,attr"`
		} `xml:"testsuite>testcase>failure"`
		Error string `xml:"testsuite>testcase>error"`
	}
	assert.NilError(t, xml.Unmarshal([]byte(read(t, run.Dir, folder.JUnit)), &junit))
	assert.Equal(t, junit.Failure.Message, "1 confirmed message was lost.")
	assert.Assert(t, cmp.Contains(junit.Error, "timed out"))
}

// BenchmarkSaveAll includes reading the history, in which one message is lost.
func BenchmarkSaveAll(b *testing.B) {
	for _, millions := range []uint64{1, 10} {
		b.Run(fmt.Sprintf("messages=%dM", millions), func(b *testing.B) {
			run := recordLongRun(b, millions*1e6)
			for b.Loop() {
				assert.NilError(b, run.SaveAll())
			}
			b.ReportMetric(float64(len(read(b, run.Dir, folder.Page))), "B/page")
		})
	}
}

func recordLongRun(b *testing.B, messages uint64) report.Run {
	dir := b.TempDir()
	rec, err := history.Create(filepath.Join(dir, folder.History))
	assert.NilError(b, err)
	defer rec.Close()
	rec.Stream(history.Stream{Name: "orders"})
	p := rec.Connect(history.Client{Stream: "orders", Name: "p", Role: history.Producer, Node: "a"})
	c := rec.Connect(history.Client{Stream: "orders", Name: "c", Role: history.Consumer, Node: "a"})
	for id := range messages {
		p.Send(history.Message{ID: id})
		p.Confirmed(id)
		if id%(messages/20) == 0 {
			rec.Fault("kill", "b").TookEffect()
		}
		if id != messages/2 {
			c.Deliver(history.Delivery{ID: id})
			c.Ack(id)
			c.Acked(id)
		}
	}
	rec.Drain("orders")
	rec.Drained("orders", 0)
	events, err := rec.Snapshot()
	assert.NilError(b, err)
	result, err := check.Judge(events, "orders")
	assert.NilError(b, err)
	return report.Run{Dir: dir, Streams: []check.Result{result}}
}
