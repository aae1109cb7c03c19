package check_test

import (
	"fmt"
	"strings"

	"github.com/mqchaos/mqchaos/harness/check"
)

// Two messages are confirmed, the broker is killed, and only one arrives.
func ExampleJudge() {
	history := strings.NewReader(`mqchaos-history 1
		0 stream stream=orders
		1000000 connect conn=1 stream=orders client=shop role=producer node=broker-a
		2000000 send conn=1 msg=1
		3000000 confirmed conn=1 msg=1
		4000000 send conn=1 msg=2
		5000000 confirmed conn=1 msg=2
		6000000 fault id=1 kind=kill node=broker-a
		7000000 effect id=1
		8000000 connect conn=2 stream=orders client=worker role=consumer node=broker-b
		9000000 deliver conn=2 msg=1
		10000000 ack conn=2 msg=1
		11000000 drain stream=orders
		900000000 drained stream=orders quiet=500000000
		900000000 end events=13`)

	result, err := check.Judge(history, "orders", check.AtLeastOnce(), check.InOrder())
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Verdict, result.IDs(check.Lost))
	fmt.Println(result.Anomalies[0].Summary)
	// Output:
	// fail [2]
	// 1 of 2 confirmed messages never arrived (id 2), sent 2ms before the kill of broker-a at 6ms
}

// Nothing went wrong here, but then nothing was tried.
func ExampleJudge_inconclusive() {
	history := strings.NewReader(`mqchaos-history 1
		0 stream stream=orders
		1 drain stream=orders
		2 drained stream=orders quiet=1
		2 end events=3`)

	result, err := check.Judge(history, "orders")
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Verdict)
	fmt.Println(strings.Join(result.Inconclusive, "\n"))
	// Output:
	// inconclusive
	// no send was confirmed
	// no fault struck while the stream ran; for a control run, promise no-faults
}
