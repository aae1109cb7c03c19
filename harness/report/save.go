package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
)

// version is that of result.json.
const version = 1

// Save writes result.json in the evidence folder, replacing any earlier one whole.
func (r Run) Save() error {
	return folder.SaveJSON(filepath.Join(r.Dir, folder.Result), struct {
		Version   int                 `json:"version"`
		Verdict   check.Verdict       `json:"verdict"`
		Reason    string              `json:"reason"`
		Anomalies map[check.Class]int `json:"anomalies"`
		Run
	}{version, r.Verdict(), r.headline(), r.anomalies(), r})
}

// SaveAll writes result.json, junit.xml, summary.md and report.html. The page
// draws on the folder's history and logs, and says so if they are missing or cut short.
// It writes nothing if one of those names is taken by another program's file.
func (r Run) SaveAll() error {
	if err := folder.CheckReportsReplaceable(r.Dir); err != nil {
		return err
	}
	return errors.Join(r.Save(), r.save(folder.JUnit, r.writeJUnit), r.save(folder.Summary, r.writeSummary), r.save(folder.Page, r.writePage))
}

func (r Run) save(name string, write func(io.Writer) error) error {
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return fmt.Errorf("save %s: %w", name, err)
	}
	return folder.Replace(filepath.Join(r.Dir, name), content.Bytes(), 0o666)
}

// Load reads the result.json in an evidence folder.
func Load(dir string) (Run, error) {
	run, err := folder.LoadJSON[Run](filepath.Join(dir, folder.Result), version)
	if err != nil {
		return Run{}, fmt.Errorf("load the result: %w", err)
	}
	run.Dir = dir
	return run, nil
}
