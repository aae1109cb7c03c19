package bridge

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"

	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

// A server is what the two sides have in common: some addresses, of which one is used at a time.
type server struct {
	addresses      []string // each gets its port in finish
	port           int
	user, password string
	disabled       bool

	secure            bool
	roots             *x509.CertPool
	certFile, keyFile string
	tls               *tls.Config // nil unless secure
}

func (s *server) String() string { return strings.Join(s.addresses, ",") }

func serverRules[T any](of func(*T) *server) x.Rule[T] {
	text := func(name string, set func(*server, string)) x.Rule[T] {
		return x.Group(name, x.Content(func(t *T, text string) error { set(of(t), text); return nil })).Required()
	}
	return x.All(
		x.Field("hostname", "", hostList, func(t *T, hosts []string) { of(t).addresses = hosts }).Required(),
		x.Field("port", "", parsePort, func(t *T, port int) { of(t).port = port }),
		x.Field("disabled", "", x.Bool, func(t *T, off bool) { of(t).disabled = off }),
		x.Field("tls", "", x.Bool, func(t *T, on bool) { of(t).secure = on }),
		x.Field("caFile", "", readRoots, func(t *T, roots *x509.CertPool) { of(t).roots = roots }),
		x.Field("certFile", "", x.Name, func(t *T, path string) { of(t).certFile = path }),
		x.Field("keyFile", "", x.Name, func(t *T, path string) { of(t).keyFile = path }),
		x.Group("credentials",
			text("username", func(s *server, user string) { s.user = user }),
			text("password", func(s *server, password string) { s.password = password })),
	)
}

var (
	parsePort  = x.Int(1, math.MaxUint16)
	hostSyntax = regexp.MustCompile(`^[\w.-]+$`)
)

// hostList does not quote what it refuses, which may be a URL with a password.
func hostList(text string) (hosts []string, err error) {
	for entry := range strings.SplitSeq(text, ",") {
		entry = strings.TrimSpace(entry)
		host, port := splitHost(entry)
		_, badPort := parsePort(cmp.Or(port, "1"))
		if badPort != nil || !hostSyntax.MatchString(host) && net.ParseIP(host) == nil {
			return nil, errors.New("must be host or host:port, or several of those with commas, and not a URL")
		}
		hosts = append(hosts, entry)
	}
	return hosts, nil
}

func splitHost(entry string) (host, port string) {
	host, port, err := net.SplitHostPort(entry)
	if err != nil {
		return strings.Trim(entry, "[]"), ""
	}
	return host, port
}

func readRoots(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(strings.TrimSpace(path))
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, errors.New("holds no PEM certificate")
	}
	return roots, nil
}

// finish completes the addresses and sets TLS up.
func (s *server) finish(plainPort, securePort int) error {
	usual := plainPort
	if s.secure {
		usual, s.tls = securePort, &tls.Config{RootCAs: s.roots}
	}
	for i, entry := range s.addresses {
		host, port := splitHost(entry)
		s.addresses[i] = net.JoinHostPort(host, cmp.Or(port, strconv.Itoa(cmp.Or(s.port, usual))))
	}
	switch {
	case !s.secure && (s.roots != nil || s.certFile != "" || s.keyFile != ""):
		return errors.New(`has certificates but not tls="true", so it would connect in the clear`)
	case (s.certFile == "") != (s.keyFile == ""):
		return errors.New("needs both certFile and keyFile, or neither")
	case s.certFile != "":
		certificate, err := tls.LoadX509KeyPair(s.certFile, s.keyFile)
		if err != nil {
			return fmt.Errorf("client certificate: %w", err)
		}
		s.tls.Certificates = []tls.Certificate{certificate}
	}
	return nil
}
