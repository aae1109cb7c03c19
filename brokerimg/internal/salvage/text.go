package salvage

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// page is text whose tabs make columns.
type page struct{ *tabwriter.Writer }

func (p page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// plain escapes what a client could have put in a name to forge a line, or to command a terminal.
func plain(text string) string {
	quoted := strconv.QuoteToGraphic(text)
	return quoted[1 : len(quoted)-1]
}

// Text returns the report for people.
func (r *Report) Text() string {
	var text strings.Builder
	p := page{tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)}
	p.line("store %s in %s, format %d, epoch %d", cmp.Or(r.StoreID(), "of unknown identity"), r.Dir, journal.FormatVersion, r.Epoch)
	if r.Claim.Held {
		p.line("A broker is running on it, so this is how it stood a moment ago.")
	}
	p.line("\nsegment\tepoch\tbytes\twritten\tlive")
	for _, s := range r.Segments {
		p.line("%s\t%d\t%d\t%d\t%d", s.Name, s.Epoch, s.Size, s.Used, s.LiveBytes)
	}
	p.line("\nwaiting\tmessages")
	for _, q := range r.Queues {
		p.line("%s\t%d", plain(q.Name()), q.Messages)
	}
	p.line("scheduled\t%d", r.Jobs)
	if r.Transfers > 0 {
		p.line("Of those in queues, %d are pinned to links.", r.Transfers)
	}
	if tail := r.TornTail; tail != nil && !r.Claim.Held {
		p.line("\n%s ends at offset %d in an unfinished write, as a crash leaves one. A broker drops it.", tail.File, tail.Offset)
	}
	for _, damage := range r.Damage {
		r.describe(p, damage)
	}
	if len(r.repair.Changes) > 0 {
		p.line("\nwhat salvage changes:")
	}
	for _, change := range r.repair.Changes {
		p.line("  %s", plain(change))
	}
	_ = p.Flush() // into memory
	return text.String()
}

func (r *Report) describe(p page, d journal.Damage) {
	p.line("\ndamage in %s at offset %d: %s", d.File, d.Offset, d.Problem)
	if len(d.Gaps) == 0 {
		p.line("  nothing is lost there")
		return
	}
	for _, gap := range d.Gaps {
		switch {
		case gap.Size == 0:
			p.line("  lost: all the messages and acknowledgements that it held")
		case gap.Key != nil:
			p.line("  lost: %d bytes at offset %d, which look like record %d, %s", gap.Size, gap.Offset, gap.Key.ID, plain(r.recovered.Describe(*gap.Key)))
		default:
			p.line("  lost: %d bytes at offset %d, which may have held messages and acknowledgements", gap.Size, gap.Offset)
		}
	}
	if d.Puts > 0 {
		p.line("  records that can be read there, but may be half of a transaction: %d", d.Puts)
	}
	if d.Deletes > 0 {
		p.line("  acknowledgements and other deletions that are undone: %d", d.Deletes)
	}
	p.neighbour("before", d.Before)
	p.neighbour("after", d.After)
}

func (p page) neighbour(side string, body []byte) {
	if m, err := message.Decode(body); err == nil {
		sent := time.UnixMilli(m.Timestamp).UTC().Format("2006-01-02T15:04:05.000Z")
		p.line("  the message %s it: %s, sent to %s at %s", side, plain(m.ID), plain(m.Destination.String()), sent)
	}
}
