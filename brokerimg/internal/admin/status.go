package admin

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"net/http"
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
)

// maxStatusRows bounds the page, since a broker may have 100,000 queues.
const maxStatusRows = 1000

// The page is written without html/template, whose initialisation would add to an idle broker's memory.
const statusHead = `<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>%[1]s: mqbroker</title>
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
section { overflow-x: auto }
table { border-collapse: collapse }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #8884; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
th:first-child { min-width: 10rem; padding-left: 0; text-align: left; white-space: normal }
th[scope=row] { font-weight: normal }
</style>
<h1>%[1]s</h1>
<p>This mqbroker is <strong id="role">%[2]s</strong>. <a href="/metrics">Metrics</a></p>
`

func (c console) serveStatusPage(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	stats := c.readStats()
	if stats == nil {
		fmt.Fprintf(w, statusHead, html.EscapeString(c.options.Name), "standby")
		return
	}
	fmt.Fprintf(w, statusHead, html.EscapeString(c.options.Name), "active")
	fmt.Fprint(w, `<table id="summary">`)
	writeRow(w, "Connections", int64(stats.OpenConnections))
	writeRow(w, "Messages", stats.Messages)
	writeRow(w, "Blocked producers", int64(stats.BlockedProducers))
	writeRow(w, "Connected links", int64(stats.Links))
	writeRow(w, "Messages in transfer", int64(stats.Transfers))
	writeRow(w, "Scheduled jobs", int64(stats.Jobs.Pending))
	fmt.Fprint(w, "</table>\n")
	writeDestinations(w, stats.Queues)
}

func writeDestinations(w io.Writer, queues []broker.QueueStats) {
	fmt.Fprint(w, "<h2>Queues and durable subscriptions</h2>\n")
	if len(queues) == 0 {
		fmt.Fprint(w, "<p>None.</p>\n")
		return
	}
	slices.SortFunc(queues, func(a, b broker.QueueStats) int {
		return cmp.Or(cmp.Compare(b.Messages, a.Messages), cmp.Compare(a.Destination.Name, b.Destination.Name), cmp.Compare(a.Subscription, b.Subscription))
	})
	if len(queues) > maxStatusRows {
		fmt.Fprintf(w, "<p>The deepest %d of %d.</p>\n", maxStatusRows, len(queues))
		queues = queues[:maxStatusRows]
	}
	fmt.Fprint(w, `<section><table id="destinations"><tr><th>Name<th>Depth<th>Consumers<th>Enqueued<th>Acknowledged<th>Expired<th>Dead-lettered`)
	for _, q := range queues {
		writeRow(w, q.Name(), q.Messages, int64(q.Consumers), int64(q.Enqueued), int64(q.Acknowledged), int64(q.Expired), int64(q.DeadLettered))
	}
	fmt.Fprint(w, "</table></section>\n")
}

// writeRow escapes heading, which a client may have chosen.
func writeRow(w io.Writer, heading string, counts ...int64) {
	fmt.Fprintf(w, "\n<tr><th scope=\"row\">%s", html.EscapeString(heading))
	for _, count := range counts {
		fmt.Fprintf(w, "<td>%d", count)
	}
}
