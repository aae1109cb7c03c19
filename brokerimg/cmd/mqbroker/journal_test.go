package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"gotest.tools/v3/assert"
)

func TestJournal(t *testing.T) {
	sample, err := zip.OpenReader("../../testdata/format-1/store.zip")
	assert.NilError(t, err)
	t.Cleanup(func() { _ = sample.Close() })
	type script = *testscript.TestScript
	testscript.Run(t, testscript.Params{Dir: "testdata/journal", Cmds: map[string]func(script, bool, []string){
		// sample DIR unpacks the sample store.
		"sample": func(ts script, _ bool, args []string) { ts.Check(os.CopyFS(ts.MkAbs(args[0]), sample)) },
		// spoil FILE TEXT changes the last occurrence of some text.
		"spoil": func(ts script, _ bool, args []string) {
			content := []byte(ts.ReadFile(args[0]))
			content[bytes.LastIndex(content, []byte(args[1]))]++
			ts.Check(os.WriteFile(ts.MkAbs(args[0]), content, 0o600))
		},
		// sums DIR prints the name and hash of each file.
		"sums": func(ts script, _ bool, args []string) {
			entries, err := os.ReadDir(ts.MkAbs(args[0]))
			ts.Check(err)
			for _, entry := range entries {
				fmt.Fprintf(ts.Stdout(), "%s %x\n", entry.Name(), sha256.Sum256([]byte(ts.ReadFile(filepath.Join(args[0], entry.Name())))))
			}
		},
		// status N ARGS... runs mqbroker, and expects that exit status.
		"status": func(ts script, _ bool, args []string) {
			status := 0
			if exit, failed := errors.AsType[*exec.ExitError](ts.Exec("mqbroker", args[1:]...)); failed {
				status = exit.ExitCode()
			}
			if strconv.Itoa(status) != args[0] {
				ts.Fatalf("the exit status is %d", status)
			}
		},
	}})
}
