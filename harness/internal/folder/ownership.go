package folder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A file's name does not prove that mqchaos wrote it, since other tools use the same
// names. Its content must match too, in every format that mqchaos has ever written.
var (
	historySignature = regexp.MustCompile(`\A(mqchaos-history \d+\n|\z)`) // Empty before the first flush.
	pageSignature    = regexp.MustCompile(`(?s)\A<!doctype html>\n.*<span id="verdict" class="badge `)
	junitSignature   = regexp.MustCompile(`<properties>\s*<property name="seed" value="\d+"></property>\s*<property name="command" `)
	summarySignature = regexp.MustCompile(`(?s)\A<details( open)?>\n<summary>\S+ <b>(PASS|FAIL|INCONCLUSIVE)</b> <code>.*</details>\s*\z`)
)

// maxSignatureBytes is how much of a file is matched against a signature.
const maxSignatureBytes = 256 << 10

// UnreadableLogPrefix begins the only line of a saved log that has no time stamp.
const UnreadableLogPrefix = "the log could not be read:"

// A ForeignFileError names a path that mqchaos would overwrite but did not write.
type ForeignFileError struct{ Path string }

func (e ForeignFileError) Error() string {
	return e.Path + " would be overwritten, and mqchaos did not write it; move it, or use another directory"
}

// CheckReportsReplaceable returns a [ForeignFileError] unless each report in directory is absent or ours.
func CheckReportsReplaceable(directory string) error {
	_, err := listReports(directory)
	return err
}

// ListReplaceableFiles returns the files that an earlier run wrote in directory. It returns a
// [ForeignFileError] if a run of the given services would overwrite any other.
//
// The result file is last, so the others are still recognised after a partial removal.
func ListReplaceableFiles(directory string, services []string) ([]string, error) {
	reports, err := listReports(directory)
	if err != nil {
		return nil, err
	}
	// It stays zero if there is no result. That of `check --write` has no start time, and its history is the user's.
	var run savedRun
	decodeJSON(filepath.Join(directory, Result), &run)
	isRun := !run.Began.IsZero()

	inputs, err := listOwnedFiles(directory, []ownershipRule{
		{Plan, func(path string) bool { return isRun && hasJSONKeys(path, "version", "files", "send", "duration_ns") }},
		{Faults, func(path string) bool { return isRun && hasJSONKeys(path, "version", "targets", "steps") }},
		{History, func(path string) bool { return isRun && matchSignature(historySignature)(path) }},
	})
	if err != nil {
		return nil, err
	}
	logs, err := run.listLogs(filepath.Join(directory, Logs), services)
	if err != nil {
		return nil, err
	}
	return slices.Concat(inputs, logs, reports), nil
}

func listReports(directory string) ([]string, error) {
	return listOwnedFiles(directory, []ownershipRule{
		{Page, matchSignature(pageSignature)},
		{JUnit, matchSignature(junitSignature)},
		{Summary, matchSignature(summarySignature)},
		{Result, func(path string) bool {
			return hasJSONKeys(path, "version", "verdict", "reason", "anomalies", "seed")
		}},
	})
}

type ownershipRule struct {
	name    string
	isOwned func(path string) bool
}

// listOwnedFiles returns the paths of the rules that exist. A symbolic link is never ours.
func listOwnedFiles(directory string, rules []ownershipRule) (paths []string, err error) {
	for _, rule := range rules {
		path := filepath.Join(directory, rule.name)
		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, fmt.Errorf("inspect the output directory: %w", err)
		case info.Mode().IsRegular() && rule.isOwned(path):
			paths = append(paths, path)
		default:
			return nil, ForeignFileError{path}
		}
	}
	return paths, nil
}

// savedRun is the part of a result file that shows which other files its run wrote.
type savedRun struct {
	Began time.Time `json:"began"`
	// Duration and Nodes are saved only after the logs are.
	Duration time.Duration `json:"duration_ns"`
	Nodes    []savedNode   `json:"nodes"`
}

type savedNode struct {
	Name string `json:"name"`
}

func (r savedRun) listLogs(directory string, services []string) (paths []string, err error) {
	info, err := os.Lstat(directory)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && (!info.IsDir() || r.Began.IsZero()): // With no earlier run, the directory is the user's.
		return nil, ForeignFileError{directory}
	}
	entries, err := os.ReadDir(directory)
	if err != nil {
		return nil, fmt.Errorf("inspect the output directory: %w", err)
	}
	for _, entry := range entries {
		if path := filepath.Join(directory, entry.Name()); entry.Type().IsRegular() && r.ownsLog(path) {
			paths = append(paths, path)
		}
	}
	var newLogs []ownershipRule
	for _, service := range services {
		newLogs = append(newLogs, ownershipRule{service + ".log", r.ownsLog})
	}
	_, err = listOwnedFiles(directory, newLogs)
	return paths, err
}

func (r savedRun) ownsLog(path string) bool {
	service, isLog := strings.CutSuffix(filepath.Base(path), ".log")
	if !isLog {
		return false
	}
	prefix, err := readPrefix(path)
	if err != nil {
		return false
	}
	firstWord, _, _ := strings.Cut(prefix, " ")
	firstTime, timeErr := time.Parse(time.RFC3339Nano, firstWord)
	hasNoLines := prefix == "" || strings.HasPrefix(prefix, UnreadableLogPrefix)
	if r.Duration == 0 { // The run may have been killed while it saved its logs.
		return hasNoLines || firstTime.After(r.Began)
	}
	return slices.Contains(r.Nodes, savedNode{service}) && (hasNoLines || timeErr == nil)
}

func matchSignature(signature *regexp.Regexp) func(path string) bool {
	return func(path string) bool {
		prefix, err := readPrefix(path)
		return err == nil && signature.MatchString(prefix)
	}
}

func readPrefix(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	prefix, err := io.ReadAll(io.LimitReader(file, maxSignatureBytes))
	return string(prefix), err
}

func hasJSONKeys(path string, keys ...string) bool {
	var object map[string]json.RawMessage
	return decodeJSON(path, &object) && !slices.ContainsFunc(keys, func(key string) bool { return object[key] == nil })
}

func decodeJSON[Content any](path string, content *Content) (ok bool) {
	text, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(text, content) == nil
}
