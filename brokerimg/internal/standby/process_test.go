package standby_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal/journaltest"
	"github.com/mqchaos/mqchaos/brokerimg/internal/standby"
)

// With this variable set, the test binary is a broker that prints what it confirms.
const storeVariable = "STANDBY_TEST_STORE"

func TestMain(m *testing.M) {
	if dir := os.Getenv(storeVariable); dir != "" {
		fmt.Fprintln(os.Stderr, serve(dir))
		os.Exit(1)
	}
	m.Run()
}

func realOptions(dir string) standby.Options {
	return standby.Options{Dir: dir, SegmentSize: 64 << 10, LeaseTimeout: 400 * time.Millisecond, Log: slog.New(slog.DiscardHandler)}
}

// serve keeps one record in ten. The rest is garbage, so that compaction runs.
func serve(dir string) error {
	for {
		w, err := standby.Await(context.Background(), realOptions(dir), journaltest.Records{})
		if err != nil {
			return err
		}
		for id := w.LastID() + 1; err == nil; id++ {
			key := journal.Key{Table: w.Epoch(), ID: id}
			w.Append(journal.Op{Key: key, Body: make([]byte, 1000)})
			if id%10 != 0 {
				w.Append(journal.Op{Key: key, Delete: true})
			} else if _, err = w.Commit(); err == nil {
				_, err = fmt.Println(key.Table, key.ID)
			}
		}
		if !errors.Is(err, journal.ErrDeposed) {
			return err
		}
	}
}

type confirmation struct {
	key journal.Key
	by  *os.Process
}

// TestRealProcesses runs on the filesystem of TMPDIR, with real locks and signals.
func TestRealProcesses(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "store")
	ctx, killAll := context.WithTimeout(t.Context(), 5*time.Minute)
	confirmations := make(chan confirmation)
	var running sync.WaitGroup
	var confirmed []journal.Key
	stop := sync.OnceFunc(func() {
		killAll()
		go func() { running.Wait(); close(confirmations) }()
		for c := range confirmations {
			confirmed = append(confirmed, c.key)
		}
	})
	defer stop()
	start := func() {
		cmd := exec.CommandContext(ctx, os.Args[0])
		cmd.Env = append(os.Environ(), storeVariable+"="+dir)
		cmd.Stderr = os.Stderr
		out, err := cmd.StdoutPipe()
		assert.NilError(t, err)
		assert.NilError(t, cmd.Start())
		running.Go(func() {
			for lines := bufio.NewScanner(out); lines.Scan(); {
				c := confirmation{by: cmd.Process}
				_, err := fmt.Sscan(lines.Text(), &c.key.Table, &c.key.ID)
				assert.Check(t, err)
				confirmations <- c
			}
			if _ = cmd.Wait(); cmd.ProcessState.Exited() {
				t.Error("a broker gave up")
				killAll()
			}
		})
	}
	var active confirmation
	awaitSuccessor := func() {
		for epoch, count := active.key.Table, 0; count < 30; {
			select {
			case c := <-confirmations:
				confirmed = append(confirmed, c.key)
				if c.key.Table > epoch {
					active, count = c, count+1
				}
			case <-ctx.Done():
				t.Fatal("no broker took over")
			}
		}
	}

	for range 3 {
		start()
	}
	for range 3 {
		awaitSuccessor()
		assert.NilError(t, active.by.Kill())
		start()

		awaitSuccessor()
		frozen := active.by
		assert.NilError(t, frozen.Signal(syscall.SIGSTOP))
		awaitSuccessor()
		assert.NilError(t, frozen.Signal(syscall.SIGCONT))

		epochs, err := filepath.Glob(filepath.Join(dir, "epoch-*"))
		assert.NilError(t, err)
		for _, path := range append(epochs, filepath.Join(dir, "lock")) {
			assert.NilError(t, os.RemoveAll(path))
		}
	}
	awaitSuccessor()
	stop()

	records := journaltest.Records{}
	w, err := standby.Await(t.Context(), realOptions(dir), records)
	assert.NilError(t, err)
	assert.NilError(t, w.Close())
	for _, key := range confirmed {
		_, found := records[key]
		assert.Assert(t, found, "lost %+v", key)
	}
}
