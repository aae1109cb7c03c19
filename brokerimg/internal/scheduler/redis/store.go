// Package redis keeps a copy of the scheduled jobs in Redis.
//
//	mqbroker:scheduler:owner    "version journal epoch serial"
//	mqbroker:scheduler:job:ID   the job's stored form, which starts with its version, then its message's
//
// Every write is one script that first checks the owner key. A job that this broker cannot read is
// logged and left as it is.
package redis

import (
	"errors"
	"log/slog"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/scheduler"
)

const (
	ownerKey  = "mqbroker:scheduler:owner"
	jobPrefix = "mqbroker:scheduler:job:"
)

const pageSize = 1000

// Store is a scheduler.Store. It connects at the first Claim, and disconnects when that call's context
// ends.
type Store struct {
	options Options
	log     *slog.Logger

	conn *connection
	last token  // the last that was sent
	held string // the last that Redis is known to have taken
}

// New returns a store for one term.
func New(options Options, log *slog.Logger) *Store { return &Store{options: options, log: log} }

// Save implements scheduler.Store.
func (s *Store) Save(jobs []scheduler.Stored) error {
	keys, values, bytes := make([]string, len(jobs)), make([]any, 0, 2*len(jobs)), 0
	for i, job := range jobs {
		var expires int64
		if s.options.Expire {
			expires, _ = job.LastDue()
		}
		keys[i] = jobPrefix + job.ID
		values = append(values, append(job.Append(nil), job.Message...), expires)
		bytes += len(job.Message)
	}
	return s.write(s.held, keys, values, bytes)
}

// Remove implements scheduler.Store.
func (s *Store) Remove(ids []string) error {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = jobPrefix + id
	}
	return s.write(s.held, keys, nil, 0)
}

// List implements scheduler.Store.
func (s *Store) List(cursor uint64) (page []scheduler.Summary, next uint64, err error) {
	ctx, cancel := s.conn.newCallContext(0)
	defer cancel()
	keys, next, err := s.conn.ScanType(ctx, cursor, jobPrefix+"*", pageSize, "string").Result()
	if err != nil {
		return nil, 0, err
	}
	err = s.readAll(keys, scheduler.SummaryBytes-1, 0, func(id string, r *fields.Reader) error {
		summary, err := scheduler.ReadSummary(r)
		if summary.ID = id; err == nil {
			page = append(page, summary)
		}
		return err
	})
	return page, next, err
}

// Load implements scheduler.Store.
func (s *Store) Load(wanted []scheduler.Summary) (jobs []scheduler.Stored, err error) {
	keys, bytes := make([]string, len(wanted)), 0
	for i, job := range wanted {
		keys[i] = jobPrefix + job.ID
		bytes += int(job.Size)
	}
	err = s.readAll(keys, -1, bytes, func(id string, r *fields.Reader) error {
		job, err := scheduler.ReadJob(r)
		if err != nil {
			return err
		}
		if job.ID != id {
			return errors.New("the key holds another job")
		}
		if _, err = message.Decode(r.Rest()); err == nil {
			jobs = append(jobs, scheduler.Stored{Job: job, Message: r.Rest()})
		}
		return err
	})
	return jobs, err
}

// readAll hands read each key that exists, up to its byte at offset last, in one round trip.
func (s *Store) readAll(keys []string, last int64, bytes int, read func(id string, r *fields.Reader) error) error {
	ctx, cancel := s.conn.newCallContext(bytes)
	defer cancel()
	pipeline := s.conn.Pipeline()
	replies := make([]*goredis.StringCmd, len(keys))
	for i, key := range keys {
		replies[i] = pipeline.GetRange(ctx, key, 0, last)
	}
	if _, err := pipeline.Exec(ctx); err != nil {
		return err
	}
	for i, reply := range replies {
		if reply.Val() == "" {
			continue // it has expired since it was listed
		}
		r := fields.NewReader([]byte(reply.Val()))
		if err := read(strings.TrimPrefix(keys[i], jobPrefix), &r); err != nil {
			s.log.Error("a job in Redis cannot be read, and is left as it is", "key", keys[i], "error", err)
		}
	}
	return nil
}
