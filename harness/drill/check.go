package drill

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/event"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
	"github.com/mqchaos/mqchaos/harness/report"
)

// Check judges a saved run again, without Docker, and changes no file. path is an
// evidence folder, or a history that any program wrote. Each stream is judged by
// the rules that were saved with it, or else the strictest, as amended by changes.
//
// A history that is cut short or malformed is an error that names the line.
func Check(path string, changes Rules) (report.Run, error) {
	if err := changes.validate(); err != nil {
		return report.Run{}, err
	}
	file, saved, usual, err := openEvidence(path)
	if err != nil {
		return report.Run{}, err
	}
	streams, err := readHistory(file, streamNames)
	if err != nil {
		return report.Run{}, err
	}
	promises := map[string][]check.Promise{}
	for _, stream := range streams {
		promises[stream] = usual.promises()
	}
	_, planErr := os.Stat(filepath.Join(saved.Dir, folder.Plan))
	hasPlan, judgedBefore := planErr == nil, map[string]bool{}
	for _, judged := range saved.Streams {
		judgedBefore[judged.Stream] = true
		streams, promises[judged.Stream] = union(streams, []string{judged.Stream}), judged.Promises
	}
	saved.Streams = nil
	for _, stream := range streams {
		result, err := judgeFile(file, stream, changes.amend(promises[stream]))
		// A Go test chose its promises. Any others are defaults, which are narrowed to what the history can show.
		chosen := judgedBefore[stream] && !hasPlan
		if err == nil && !chosen && result.Counts.Delivered > 0 && slices.Contains(result.Checked, check.Coverage{Guarantee: check.NoDuplicates().String()}) {
			result, err = judgeFile(file, stream, narrowDuplicates(result.Promises))
		}
		if err != nil {
			return report.Run{}, err
		}
		saved.Streams = append(saved.Streams, result)
	}
	return saved, nil
}

func judgeFile(file, stream string, promises []check.Promise) (check.Result, error) {
	return readHistory(file, func(events io.Reader) (check.Result, error) { return check.Judge(events, stream, promises...) })
}

// openEvidence finds the history, and whatever was saved beside it. A run that
// did not finish keeps its error, and so cannot pass now either.
func openEvidence(path string) (file string, saved report.Run, rules Rules, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", saved, rules, err
	}
	dir, file := path, filepath.Join(path, folder.History)
	if !info.IsDir() {
		if dir, file = filepath.Dir(path), path; info.Name() != folder.History {
			return file, report.Run{Dir: dir}, rules, nil
		}
	}
	if _, err := os.Stat(file); err != nil {
		return "", saved, rules, notEvidence(dir, folder.History)
	}
	saved, resultErr := report.Load(dir)
	plan, planErr := Load(dir)
	saved.Dir = dir
	problems := slices.DeleteFunc([]error{resultErr, planErr}, func(err error) bool { return errors.Is(err, fs.ErrNotExist) })
	return file, saved, plan.rules(), errors.Join(problems...)
}

type absent string

func (a absent) Error() string { return string(a) }
func (absent) Unwrap() error   { return fs.ErrNotExist }

// notEvidence points to a run inside dir, since CI's archives often add a level.
func notEvidence(dir, file string) error {
	hint := ""
	if inside, _ := fs.Glob(os.DirFS(dir), "*/"+file); len(inside) > 0 { // The pattern is valid.
		hint = fmt.Sprintf(" (did you mean %s?)", filepath.Join(dir, filepath.Dir(inside[len(inside)-1])))
	}
	return absent(fmt.Sprintf("%s has no %s%s", dir, file, hint))
}

func readHistory[Result any](file string, read func(io.Reader) (Result, error)) (result Result, err error) {
	in, err := os.Open(file)
	if err != nil {
		return result, err
	}
	defer in.Close()
	if result, err = read(in); err != nil {
		err = fmt.Errorf("%s: %w", file, err)
	}
	return result, err
}

func streamNames(history io.Reader) (names []string, err error) {
	for e, err := range event.NewReader(history).All {
		if err != nil {
			return nil, err
		}
		if e.Kind == event.Stream && !e.Probe {
			names = append(names, e.Stream)
		}
	}
	return names, nil
}
