package bridge

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"gotest.tools/v3/assert"
)

func TestRateReportsEachPeriodAfterTheInitialDelay(t *testing.T) {
	for delay, want := range map[time.Duration]string{likePeriod: "2@10s 1@20s", 3 * time.Second: "1@3s 1@13s 1@23s"} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second)
			defer cancel()
			r, start := &rate{period: 10 * time.Second, initialDelay: delay}, time.Now()
			for _, second := range []time.Duration{1, 5, 15} {
				time.AfterFunc(second*time.Second, r.count)
			}
			var reports []string
			r.each(ctx, func(count int64, end time.Time) { reports = append(reports, fmt.Sprint(count, "@", end.Sub(start))) })
			assert.Equal(t, strings.Join(reports, " "), want)
		})
	}
}

func TestLogSkipsPeriodsBelowMin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 35*time.Second)
		defer cancel()
		l := &rateLog{rate: every(10 * time.Second), label: "orders", min: 2}
		for _, second := range []time.Duration{1, 11, 12, 21} {
			time.AfterFunc(second*time.Second, l.count)
		}
		var log strings.Builder
		assert.NilError(t, l.run(ctx, New(nil, slog.New(slog.NewTextHandler(&log, nil))), nil))
		assert.Equal(t, strings.Count(log.String(), "\n"), 1)
		assert.Assert(t, strings.Contains(log.String(), "label=orders count=2"), log.String())
	})
}

func TestGraphiteRepeatsAPointUntilItIsConfirmed(t *testing.T) {
	withBench(t, nil, func(b *bench) {
		points := make(chan string, 2)
		points <- "1 1"
		points <- "2 2"
		state := &condition{log: slog.New(slog.DiscardHandler)}
		go (&graphite{metric: "m"}).send(b.t.Context(), points, b.relay.open, state)
		b.answer(amqp.ErrClosed).expect(">m, >m")
		assert.Assert(t, len(points) == 1 && state.waitingFor() != "")
		b.answer(confirm, confirm).expect(">m")
		assert.Assert(t, len(points) == 0 && state.waitingFor() == "")
	})
}

func TestIdleExitCountsFromTheLastMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, start := &idleExit{limit: time.Minute, active: make(chan struct{}, 1)}, time.Now()
		time.AfterFunc(50*time.Second, e.count)
		assert.ErrorContains(t, e.run(t.Context(), nil, &source{}), "no message for 1m0s")
		assert.Equal(t, time.Since(start), 110*time.Second)
	})
}
