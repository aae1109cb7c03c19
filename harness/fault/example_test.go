package fault_test

import (
	"fmt"
	"time"

	"github.com/mqchaos/mqchaos/harness/fault"
)

func ExampleFault() {
	fmt.Println(fault.Partition("east").From("west").OneWay())
	fmt.Println(fault.Latency(50*time.Millisecond, 20*time.Millisecond, "east").To(fault.Clients))
	fmt.Println(fault.Corrupt("east").In("*.log").Truncating())
	fmt.Println(fault.Stop("east").WithResets().Validate())
	// Output:
	// partition of east from west, one-way
	// latency of east to (clients), 50ms ± 20ms
	// corrupt of east, in *.log, truncating
	// only a partition has resets
}
