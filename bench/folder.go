package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mqchaos/mqchaos/bench/internal/result"
)

const (
	resultsFile = "results.json"
	tablesFile  = "tables.md"
	chartFile   = "performance.svg"

	// A published page has its tables between these.
	tablesBegin = "<!-- The tables from here on are written by: go run ./bench -publish docs/performance.md -->\n"
	tablesEnd   = "<!-- End of the tables. -->\n"
)

// A folder holds the latest result of each measure.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) load() (rows []result.Row, err error) {
	saved, err := os.ReadFile(f.path(resultsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(saved, &rows)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", f.path(resultsFile), err)
	}
	return rows, nil
}

func (f folder) save(rows []result.Row) error {
	saved, err := json.MarshalIndent(rows, "", "  ")
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(string(f), 0o777), os.WriteFile(f.path(resultsFile), saved, 0o666),
		os.WriteFile(f.path(tablesFile), []byte(result.Tables(rows)), 0o666), f.draw(rows))
}

func (f folder) draw(rows []result.Row) error {
	var chart bytes.Buffer
	if err := result.WriteChart(&chart, rows); err != nil {
		return err
	}
	return os.WriteFile(f.path(chartFile), chart.Bytes(), 0o666)
}

// publish replaces the tables in a page, and the chart beside it.
func (f folder) publish(page string) error {
	rows, err := f.load()
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return fmt.Errorf("%s has no results; run make bench first", f)
	}
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(text), tablesBegin)
	_, after, marked := strings.Cut(rest, tablesEnd)
	if !marked {
		return fmt.Errorf("%s lacks the lines that mark its tables:\n%s%s", page, tablesBegin, tablesEnd)
	}
	if err := os.WriteFile(page, []byte(before+tablesBegin+"\n"+result.Tables(rows)+tablesEnd+after), 0o666); err != nil {
		return err
	}
	return folder(filepath.Dir(page)).draw(rows)
}
