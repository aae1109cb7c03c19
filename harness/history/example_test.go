package history_test

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/history"
)

// An application records what its own clients do, around the calls that they
// make, and has that judged.
func ExampleRecorder() {
	dir, err := os.MkdirTemp("", "evidence")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	rec, err := history.Create(filepath.Join(dir, "history.log"))
	if err != nil {
		panic(err)
	}
	defer rec.Close()
	body := []byte("tea")

	rec.Stream(history.Stream{Name: "orders", SendTo: "/queue/orders"})
	shop := rec.Connect(history.Client{Stream: "orders", Name: "shop", Role: history.Producer, Node: "broker-a"})
	shop.Send(history.Message{ID: 1, Sum: history.Checksum(body)}) // Before it is written.
	shop.Confirmed(1)                                              // After the reply is read.

	rec.Fault("kill", "broker-a").TookEffect()

	worker := rec.Connect(history.Client{Stream: "orders", Name: "worker", Role: history.Consumer, Node: "broker-b"})
	worker.Deliver(history.Delivery{ID: 1, Sum: history.Checksum(body)})
	worker.Ack(1)
	worker.Acked(1)
	rec.Drain("orders")
	rec.Drained("orders", time.Second)

	recorded, err := rec.Snapshot()
	if err != nil {
		panic(err)
	}
	result, err := check.Judge(recorded, "orders", check.NoDuplicates())
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Verdict, "with", result.Counts.Delivered, "delivered")
	// Output: pass with 1 delivered
}
