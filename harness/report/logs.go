package report

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/folder"
)

const (
	linesBeforeMoment = 3 // of each node
	linesAfterMoment  = 12
	tailLines         = 200
	maxLogLineBytes   = 1000
)

// A nodeLog is the end of one container's log.
type nodeLog struct {
	Node    string
	Lines   int
	Tail    []line
	Problem error
}

// readLogs reads each log once, and gives every story the lines around its moment.
func (r Run) readLogs(wall time.Time, stories []*story) (logs []nodeLog) {
	dir := filepath.Join(r.Dir, folder.Logs)
	entries, _ := os.ReadDir(dir) // A history from elsewhere comes without logs.
	for _, entry := range entries {
		node, isLog := strings.CutSuffix(entry.Name(), ".log")
		isForeign := len(r.Nodes) > 0 && !slices.ContainsFunc(r.Nodes, func(n Node) bool { return n.Name == node })
		if !isLog || isForeign || !entry.Type().IsRegular() {
			continue
		}
		log, excerpts := nodeLog{Node: node}, make([]excerpt, len(stories))
		log.Problem = eachLogLine(filepath.Join(dir, entry.Name()), wall, func(at time.Duration, text string) {
			l := line{At: at, Who: node, Text: text}
			log.Lines, log.Tail = log.Lines+1, keepLast(log.Tail, l, tailLines)
			for i, s := range stories {
				excerpts[i].offer(l, s.moment.At)
			}
		})
		for i, s := range stories {
			s.Logs = append(append(s.Logs, legible(excerpts[i].before)...), legible(excerpts[i].after)...)
		}
		log.Tail = legible(log.Tail)
		logs = append(logs, log)
	}
	for _, s := range stories {
		if len(s.Logs) > 0 {
			s.Logs = append(s.Logs, s.moment)
			sortLines(s.Logs)
		}
	}
	return logs
}

type excerpt struct{ before, after []line }

func (x *excerpt) offer(l line, moment time.Duration) {
	if l.At < moment {
		x.before = keepLast(x.before, l, linesBeforeMoment)
	} else if len(x.after) < linesAfterMoment {
		x.after = append(x.after, l)
	}
}

func keepLast(lines []line, l line, n int) []line {
	if len(lines) == n {
		lines = lines[1:]
	}
	return append(lines, l)
}

// eachLogLine gives a line without a stamp the time of the one before.
func eachLogLine(path string, wall time.Time, visit func(at time.Duration, text string)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var at time.Duration
	for in := bufio.NewReader(file); err == nil; {
		var text string
		if text, err = in.ReadString('\n'); text == "" {
			continue
		}
		first, rest, _ := strings.Cut(text, " ")
		if written, err := time.Parse(time.RFC3339Nano, first); err == nil && !wall.IsZero() {
			at, text = written.Sub(wall), rest
		}
		visit(at, clip(strings.TrimRight(text, "\r\n"), maxLogLineBytes))
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

var (
	colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")
	alarming   = regexp.MustCompile(`\b(ERROR|FATAL|WARN(ING)?)\b|\[(error|warning)\]|^panic:|Exception\b`)
)

func legible(lines []line) []line {
	for i := range lines {
		l := &lines[i]
		l.Text = strings.ReplaceAll(colourCode.ReplaceAllString(l.Text, ""), "\t", "    ")
		if alarming.MatchString(l.Text) {
			l.Tone = "warn"
		}
	}
	return lines
}
