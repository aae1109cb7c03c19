package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

type operation string

const (
	enqueueOperation operation = "enqueue"
	deliverOperation operation = "deliver"
	removeOperation  operation = "remove"
)

// A record is one line of the journal. Only an enqueue has a Message.
type record struct {
	Operation operation
	ID        uint64
	Message   *message `json:",omitempty"`
}

// A journal is an append-only file of records. It is never compacted.
type journal struct{ file *os.File }

// openJournal returns the stored records, and truncates an incomplete last line.
func openJournal(path string) (journal, []record, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return journal{}, nil, err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return journal{}, nil, err
	}
	content = content[:bytes.LastIndexByte(content, '\n')+1]
	var records []record
	for line := range bytes.Lines(content) {
		var r record
		if err := json.Unmarshal(line, &r); err != nil {
			return journal{}, nil, fmt.Errorf("%s: record %d: %w", path, len(records)+1, err)
		}
		records = append(records, r)
	}
	return journal{file}, records, errors.Join(file.Truncate(int64(len(content))), syncDirectory(filepath.Dir(path)))
}

func syncDirectory(path string) error {
	directory, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}

// appendRecord syncs every record that a receipt depends on. It exits on an
// error, since the file's content is then unknown.
func (j journal) appendRecord(r record) {
	err := json.NewEncoder(j.file).Encode(r)
	if err == nil && r.Operation != deliverOperation {
		err = j.file.Sync()
	}
	if err != nil {
		log.Fatalf("append to the journal: %v", err)
	}
}
