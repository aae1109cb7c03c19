package drill

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/chaos"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
	"github.com/mqchaos/mqchaos/harness/report"
)

// format1Directory is the output of a released mqchaos, for one kill of ActiveMQ. Never regenerate it.
const format1Directory = "testdata/format-1"

func TestFormat1OutputLoads(t *testing.T) {
	plan, err := Load(format1Directory)
	assert.NilError(t, err)
	assert.Equal(t, filepath.Base(plan.Files[0]), "compose.yaml")
	assert.Equal(t, plan.Send.String(), "stomp://broker:61613/queue/orders")
	assert.DeepEqual(t, plan.Faults, []fault.Kind{fault.KindKill})
	assert.DeepEqual(t, plan.Targets, []string{"broker"})
	assert.Equal(t, plan.Rate, 3)
	assert.DeepEqual(t, []time.Duration{plan.Duration, plan.FaultInterval, plan.Quiet, plan.Patience},
		[]time.Duration{2500 * time.Millisecond, 3 * time.Second, 250 * time.Millisecond, time.Minute})

	schedule, err := chaos.Load(format1Directory)
	assert.NilError(t, err)
	assert.Equal(t, len(schedule.Steps), 1)
	step := schedule.Steps[0]
	assert.Equal(t, step.Fault.Kind, fault.KindKill)
	assert.DeepEqual(t, step.Struck.Nodes, []string{"broker"})
	assert.Equal(t, step.For, 2246*time.Millisecond)

	saved, err := report.Load(format1Directory)
	assert.NilError(t, err)
	rechecked, err := Check(format1Directory, Rules{})
	assert.NilError(t, err)
	for _, run := range []report.Run{saved, rechecked} {
		assert.Equal(t, run.Verdict(), check.Pass, run.Text())
		assert.Equal(t, run.Seed, uint64(1))
		assert.Equal(t, run.Nodes[0].Boots[0].ExitStatus, 137)
		stream := run.Streams[0]
		assert.Equal(t, len(stream.Promises), 2)
		assert.Equal(t, len(stream.Faults), 1)
		assert.DeepEqual(t, []int{stream.Counts.Confirmed, stream.Counts.Delivered, stream.Counts.Redelivered}, []int{9, 9, 4})
	}
}

// fileTree maps relative paths to contents.
type fileTree map[string]string

func writeTree(t *testing.T, directory string, files fileTree) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(directory, name)
		assert.NilError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		assert.NilError(t, os.WriteFile(path, []byte(content), 0o666))
	}
}

func readTree(t *testing.T, directory string) fileTree {
	t.Helper()
	files := fileTree{}
	assert.NilError(t, fs.WalkDir(os.DirFS(directory), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(directory, name))
		files[name] = string(content)
		return err
	}))
	return files
}

const brokerLog = "2099-01-01T00:00:00.000000001Z started\n"

// writeFinishedRun adds a log and today's reports to the format 1 files.
func writeFinishedRun(t *testing.T, directory string) {
	t.Helper()
	writeTree(t, directory, readTree(t, format1Directory))
	writeTree(t, directory, fileTree{"logs/broker.log": brokerLog})
	run, err := report.Load(directory)
	assert.NilError(t, err)
	assert.NilError(t, run.SaveAll())
}

func writeUnfinishedRun(t *testing.T, directory string) {
	t.Helper()
	writeTree(t, directory, fileTree{folder.History: "", "logs/broker.log": brokerLog})
	assert.NilError(t, report.Run{Dir: directory, Began: time.Now(), Error: "the run did not finish"}.SaveAll())
}

// writeCheckedHistory does what `check --write` does with a history that the user's program wrote.
func writeCheckedHistory(t *testing.T, directory string) {
	t.Helper()
	writeTree(t, directory, fileTree{folder.History: readTree(t, format1Directory)[folder.History]})
	run, err := Check(directory, Rules{})
	assert.NilError(t, err)
	assert.NilError(t, run.SaveAll())
}

// newPlan has the services broker and db.
func newPlan(t *testing.T) Plan {
	t.Helper()
	directory := t.TempDir()
	writeTree(t, directory, fileTree{"compose.yaml": "services: {broker: {image: i}, db: {image: i}}"})
	send, err := ParseURL("stomp://broker/queue/orders")
	assert.NilError(t, err)
	return Plan{Files: []string{filepath.Join(directory, "compose.yaml")}, Send: send}
}

func cleanDirectory(t *testing.T, directory string) error {
	t.Helper()
	d, err := prepare(t.Context(), newPlan(t), Options{Dir: directory})
	assert.NilError(t, err)
	return d.cleanOutputDirectory()
}

func assertForeignFile(t *testing.T, err error, expectedPath string) {
	t.Helper()
	foreign, ok := errors.AsType[folder.ForeignFileError](err)
	assert.Assert(t, ok, "unexpected error: %v", err)
	assert.Equal(t, foreign.Path, expectedPath)
}

func TestCleanRemovesOnlyAnEarlierRunsFiles(t *testing.T) {
	userFiles := fileTree{"notes.txt": "a", "logs/app.log": "b", "logs/2026/broker.log": "c", "result.json.tmp": "d", "report.html.tmp": "e"}
	for name, writeRun := range map[string]func(*testing.T, string){
		"finished": writeFinishedRun, "unfinished": writeUnfinishedRun,
	} {
		t.Run(name, func(t *testing.T) {
			directory := t.TempDir()
			writeTree(t, directory, userFiles)
			writeRun(t, directory)
			assert.NilError(t, cleanDirectory(t, directory))
			assert.DeepEqual(t, readTree(t, directory), userFiles)
		})
	}
}

func TestCleanRefusesToOverwriteForeignFiles(t *testing.T) {
	for name, content := range (fileTree{
		folder.Result:     `{"version": 1, "tests": 12, "passed": 12}`,
		folder.Plan:       `{"version": 1, "steps": []}`,
		folder.Faults:     `{"version": 1}`,
		folder.History:    "ls -l\n",
		folder.JUnit:      `<testsuites><testsuite name="unit"/></testsuites>`,
		folder.Summary:    "<details>\n<summary>Coverage</summary>\n</details>\n",
		folder.Page:       "<!doctype html>\n<title>Coverage</title>",
		"logs/broker.log": "the user's copy\n",
		"logs/db.log":     "2020-01-01T00:00:00Z saved with docker logs\n",
	}) {
		for runName, writeRun := range map[string]func(*testing.T, string){
			"alone": func(*testing.T, string) {}, "finished": writeFinishedRun, "unfinished": writeUnfinishedRun,
		} {
			t.Run(name+"/"+runName, func(t *testing.T) {
				directory := t.TempDir()
				writeRun(t, directory)
				expected := readTree(t, directory)
				maps.Copy(expected, fileTree{name: content})
				writeTree(t, directory, expected)

				expectedPath := filepath.Join(directory, name)
				if runName == "alone" && filepath.Dir(name) == folder.Logs {
					expectedPath = filepath.Dir(expectedPath)
				}
				assertForeignFile(t, cleanDirectory(t, directory), expectedPath)
				assert.DeepEqual(t, readTree(t, directory), expected)
			})
		}
	}
}

func TestCleanKeepsAHistoryThatWasOnlyChecked(t *testing.T) {
	directory := t.TempDir()
	writeCheckedHistory(t, directory)
	assertForeignFile(t, cleanDirectory(t, directory), filepath.Join(directory, folder.History))
}

func TestCleanRefusesSymbolicLinks(t *testing.T) {
	for _, name := range []string{folder.Result, folder.History, folder.Logs, "logs/broker.log"} {
		directory, target := t.TempDir(), filepath.Join(t.TempDir(), "target")
		writeFinishedRun(t, directory)
		link := filepath.Join(directory, name)
		assert.NilError(t, os.Rename(link, target))
		assert.NilError(t, os.Symlink(target, link))
		assertForeignFile(t, cleanDirectory(t, directory), link)
	}
}

func TestReplayChecksEveryDirectoryBeforeItStarts(t *testing.T) {
	directory := t.TempDir()
	writeFinishedRun(t, filepath.Join(directory, "replay-1"))
	writeTree(t, directory, fileTree{"replay-2/summary.md": "notes"})
	expected := readTree(t, directory)

	_, err := Replay(t.Context(), format1Directory, newPlan(t), 2, Options{Dir: directory})
	assertForeignFile(t, err, filepath.Join(directory, "replay-2", folder.Summary))
	assert.DeepEqual(t, readTree(t, directory), expected)
}

func TestReportOmitsForeignLogs(t *testing.T) {
	directory := t.TempDir()
	writeTree(t, directory, fileTree{"logs/app.log": "private-line\n"})
	writeFinishedRun(t, directory)
	page := readTree(t, directory)[folder.Page]
	assert.Assert(t, strings.Contains(page, "started") && !strings.Contains(page, "private-line"))
}
