// Command bench measures mqbroker beside ActiveMQ and RabbitMQ, in one container. docs/performance.md
// has the method.
//
// Results gather in the output folder, so a run of some measures replaces only those.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/mqchaos/mqchaos/bench/internal/result"
)

// A plan is what to measure.
type plan struct {
	measures, brokers string
	repeats, shrink   int
}

func main() {
	log.SetFlags(0)
	var p plan
	flag.StringVar(&p.measures, "run", "", "take only the measures whose names match this `regexp`")
	flag.StringVar(&p.brokers, "brokers", "", "measure only the brokers whose names match this `regexp`")
	flag.IntVar(&p.repeats, "repeats", 3, "runs of each measure on each broker")
	flag.IntVar(&p.shrink, "shrink", 1, "divide every count and duration by this, for a quick look")
	out := flag.String("out", "artifacts/bench", "the `folder` for results.json, tables.md and performance.svg")
	page := flag.String("publish", "", "measure nothing, and put the folder's results into this Markdown `file`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	switch {
	case flag.NArg() > 0 || p.repeats < 1 || p.shrink < 1 || p.shrink > maxShrink:
		err = fmt.Errorf("bench takes only flags; -repeats is at least 1, and -shrink from 1 to %d", maxShrink)
	case *page != "":
		err = folder(*out).publish(*page)
	default:
		err = measureInto(ctx, p, folder(*out))
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// maxShrink leaves every trial some messages.
const maxShrink = 100

// measureInto saves after each row, so that a run that is cut short keeps what it has.
func measureInto(ctx context.Context, p plan, out folder) error {
	old, err := out.load()
	if err != nil {
		return err
	}
	var taken []result.Row
	err = measure(ctx, p, os.Stderr, func(row result.Row) error {
		taken = append(taken, row)
		return out.save(result.Merge(old, taken))
	})
	if len(taken) > 0 {
		fmt.Printf("\n%sResults and chart are in %s\n", result.Tables(taken), out)
	}
	return err
}
