package redis

import (
	"context"
	"errors"
	"fmt"

	goredis "github.com/redis/go-redis/v9"

	"github.com/mqchaos/mqchaos/brokerimg/internal/scheduler"
)

const ownerVersion = 1

// token is the value of the owner key. Every write replaces it with the next serial, and only if it
// is the one that the writer last set. That shuts out another broker, and also this broker's own
// write that timed out and arrives late; and it shows when Redis has lost writes.
type token struct {
	scheduler.Owner
	serial uint64
}

const tokenFormat = "%d %s %d %d"

func (t token) String() string {
	return fmt.Sprintf(tokenFormat, ownerVersion, t.Journal, t.Epoch, t.serial)
}

func parseToken(text string) (t token, err error) {
	var version int
	if _, err := fmt.Sscanf(text, tokenFormat, &version, &t.Journal, &t.Epoch, &t.serial); err != nil || version != ownerVersion {
		return t, fmt.Errorf("%s is %.64q, which is not in format %d: a newer mqbroker may have written it", ownerKey, text, ownerVersion)
	}
	return t, nil
}

// write takes the owner key and then job keys. Its arguments are the expected token, the next, and for
// each job its value and expiry time; a job with no value is deleted.
//
// A Redis that is out of memory refuses SET only as a script's first write. So it refuses new jobs,
// but thanks to the DEL not a claim or a removal, which is what frees the memory.
var write = goredis.NewScript(`
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then
	redis.call('PERSIST', KEYS[1]) -- changes nothing, but makes a replica say that it is one
	return 0
end
for i = 2, #KEYS do
	local value, expires = ARGV[2*i - 1], ARGV[2*i]
	if not value then
		redis.call('DEL', KEYS[i])
	else
		redis.call('SET', KEYS[i], value)
		if expires ~= '0' then redis.call('PEXPIREAT', KEYS[i], expires) end
	end
end
redis.call('DEL', KEYS[1])
redis.call('SET', KEYS[1], ARGV[2])
return 1`)

var errChanged = errors.New("the owner key has changed: Redis has lost writes, or another broker has claimed it")

// Claim implements scheduler.Store.
func (s *Store) Claim(ctx context.Context, owner scheduler.Owner) error {
	conn, err := newConnection(ctx, s.options)
	if err != nil {
		return err
	}
	if s.conn != nil {
		s.conn.close()
	}
	s.conn = conn
	current, err := s.readOwner()
	if err != nil {
		return err
	}
	if current != "" {
		other, err := parseToken(current)
		if err != nil {
			return err
		}
		// An earlier term may have claimed late; its journal will stop it.
		if s.held != "" && (other.Journal != owner.Journal || other.Epoch > owner.Epoch) {
			return fmt.Errorf("%w: it belongs to journal %s, epoch %d", scheduler.ErrFenced, other.Journal, other.Epoch)
		}
	}
	s.last.Owner = owner
	return s.write(current, nil, nil, 0)
}

// Check implements scheduler.Store.
func (s *Store) Check() error {
	current, err := s.readOwner()
	if err == nil && current != s.held {
		return errChanged
	}
	return err
}

func (s *Store) readOwner() (string, error) {
	ctx, cancel := s.conn.newCallContext(0)
	defer cancel()
	current, err := s.conn.Get(ctx, ownerKey).Result()
	if errors.Is(err, goredis.Nil) {
		return "", nil
	}
	return current, err
}

func (s *Store) write(expected string, keys []string, values []any, bytes int) error {
	ctx, cancel := s.conn.newCallContext(bytes)
	defer cancel()
	s.last.serial++
	next := s.last.String()
	written, err := write.Run(ctx, s.conn, append([]string{ownerKey}, keys...), append([]any{expected, next}, values...)...).Bool()
	if err != nil {
		return err
	}
	if !written {
		return errChanged
	}
	s.held = next
	return nil
}
