package harness

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
)

// A witness is a test that remembers why the harness failed it, for the report.
type witness struct {
	testing.TB
	parent *witness // of a subtest
	first  atomic.Pointer[error]
}

func (w *witness) Fatal(args ...any) {
	w.Helper()
	failure := errors.New(fmt.Sprint(args...))
	if len(args) == 1 {
		if err, isError := args[0].(error); isError {
			failure = err // Its type tells a verdict from other failures.
		}
	}
	for test := w; test != nil; test = test.parent {
		test.first.CompareAndSwap(nil, &failure)
	}
	w.TB.Fatal(args...)
}

func (w *witness) Fatalf(format string, args ...any) {
	w.Helper()
	w.Fatal(fmt.Sprintf(format, args...))
}

// failure is nil only if the test has passed so far.
func (w *witness) failure() error {
	switch first := w.first.Load(); {
	case first != nil:
		return *first
	case w.Failed():
		return errors.New("the test failed on an assertion of its own")
	}
	return nil
}
