package redis

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/mqchaos/mqchaos/brokerimg/internal/keys"
)

// Options say how to reach Redis.
type Options struct {
	// Address is redis://[user:password@]host[:port][/database], or rediss:// for TLS.
	Address string
	// Password wins over one in Address.
	Password string
	// SkipHostCheck accepts a certificate for any name. Its chain is checked all the same.
	SkipHostCheck bool
	// Expire makes Redis delete each job when its last occurrence is due.
	Expire bool
}

// CheckAddress returns an error, which quotes nothing, unless address is valid in Options.
func CheckAddress(address string) error {
	_, err := Options{Address: address}.parse()
	return err
}

var errAddress = errors.New("must be redis://HOST:PORT, or rediss://HOST:PORT for TLS, with an optional /DATABASE and no options")

// parse returns the address, credentials and TLS settings. goredis.ParseURL would also accept a Unix
// socket and query options, one of which disables certificate verification.
func (o Options) parse() (*goredis.Options, error) {
	u, err := url.Parse(o.Address)
	if err != nil || u.Scheme != "redis" && u.Scheme != "rediss" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, errAddress
	}
	port := cmp.Or(u.Port(), "6379")
	_, portErr := strconv.ParseUint(port, 10, 16)
	database, databaseErr := strconv.ParseUint(cmp.Or(strings.Trim(u.Path, "/"), "0"), 10, 31)
	if portErr != nil || databaseErr != nil {
		return nil, errAddress
	}
	password, _ := u.User.Password()
	settings := &goredis.Options{
		Addr:     net.JoinHostPort(u.Hostname(), port),
		Username: cmp.Or(u.User.Username(), "default"), // Unnamed, a Redis with no password refuses any.
		Password: cmp.Or(o.Password, password),
		DB:       int(database),
	}
	if u.Scheme == "rediss" {
		settings.TLSConfig = keys.Client(u.Hostname(), !o.SkipHostCheck, nil, nil)
	}
	return settings, nil
}
