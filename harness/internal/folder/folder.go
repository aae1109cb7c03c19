// Package folder names the files of an evidence folder, and reads and writes them.
package folder

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// The contents of an evidence folder.
const (
	Plan    = "plan.json"
	Faults  = "faults.json"
	History = "history.log"
	// Logs holds SERVICE.log for each node. A line begins with its time, in RFC 3339.
	Logs    = "logs"
	Page    = "report.html"
	JUnit   = "junit.xml"
	Summary = "summary.md"
	Result  = "result.json"
)

// Replace writes a file at one stroke, so that a reader never sees part of it,
// even if the process dies.
func Replace(path string, content []byte, mode fs.FileMode) error {
	// The name is new, so no other file is lost. os.CreateTemp would ignore mode.
	temporaryPath := path + "." + rand.Text() + ".tmp"
	file, err := os.OpenFile(temporaryPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = os.Rename(temporaryPath, path)
	}
	if err != nil {
		os.Remove(temporaryPath)
	}
	return err
}

// SaveJSON replaces a file with content, indented for people to read.
func SaveJSON[Content any](path string, content Content) error {
	text, err := json.MarshalIndent(content, "", "  ")
	if err != nil {
		return err
	}
	return Replace(path, append(text, '\n'), 0o666)
}

// LoadJSON reads a file whose field "version" must be the given one.
func LoadJSON[Content any](path string, version int) (content Content, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return content, err
	}
	// The version comes first, since a newer file may not decode at all.
	var header struct{ Version int }
	if err := json.Unmarshal(text, &header); err != nil {
		return content, fmt.Errorf("%s: %w", path, err)
	}
	if header.Version != version {
		return content, fmt.Errorf("%s has version %d, and this mqchaos reads only version %d", path, header.Version, version)
	}
	if err := json.Unmarshal(text, &content); err != nil {
		return content, fmt.Errorf("%s: %w", path, err)
	}
	return content, nil
}
