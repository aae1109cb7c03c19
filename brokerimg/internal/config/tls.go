package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/keys"
	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

// sslContext is that element while it is being read.
type sslContext struct {
	keyStore, keyStorePassword, keyPassword string
	trustStore, trustStorePassword          string
}

const storeDoc = "A JKS, PKCS#12 or PEM file; a relative path starts at `${activemq.conf}`."

var tlsRules = x.Group("sslContext", x.Child("sslContext", "The keys of TLS connectors and links: see [security](security.md).",
	func(*draft) *sslContext { return new(sslContext) }, loadKeys,
	x.Field("keyStore", storeDoc+" Holds the broker's key and certificate.", x.Name, func(s *sslContext, path string) { s.keyStore = path }),
	x.Field("keyStorePassword", "Opens the key store.", x.Verbatim, func(s *sslContext, text string) { s.keyStorePassword = text }),
	x.Field("keyStoreKeyPassword", "Default: the store's. Opens the key in a JKS store.", x.Verbatim,
		func(s *sslContext, text string) { s.keyPassword = text }),
	x.Field("trustStore", storeDoc+" Vouches for clients' certificates, and for linked brokers.", x.Name,
		func(s *sslContext, path string) { s.trustStore = path }),
	x.Field("trustStorePassword", "Opens the trust store.", x.Verbatim, func(s *sslContext, text string) { s.trustStorePassword = text }),
	x.Ignore[sslContext]("a store's type is read from its content", "keyStoreType trustStoreType"),
	x.Ignore[sslContext](jvmPlumbing, "keyStoreAlgorithm trustStoreAlgorithm secureRandomAlgorithm provider"),
	x.Only[sslContext]("TLS", "protocol"),
	x.Refuse[sslContext]("revocation lists are not supported", "crlPath"),
))

func loadKeys(d *draft, s *sslContext, _ *x.Element) error {
	if s.keyStore != "" {
		identity, err := keys.Identity(d.variables.locate(s.keyStore), s.keyStorePassword, cmp.Or(s.keyPassword, s.keyStorePassword))
		if err != nil {
			return fmt.Errorf("keyStore: %w", err)
		}
		d.identity = []tls.Certificate{identity}
	}
	if s.trustStore != "" {
		var err error
		if d.trusted, err = keys.Trust(d.variables.locate(s.trustStore), s.trustStorePassword); err != nil {
			return fmt.Errorf("trustStore: %w", err)
		}
	}
	return nil
}

// secure gives a TLS connector the broker's keys.
func (d *draft) secure(c *Connector) error {
	switch {
	case c.TLS == nil:
		return nil
	case d.identity == nil:
		return errors.New("a TLS connector needs an sslContext with a keyStore")
	case c.TLS.ClientAuth != tls.NoClientCert && d.trusted == nil:
		// Go would fall back on the system's roots, which vouch for anyone with a web site.
		return errors.New("client certificates need an sslContext with a trustStore")
	}
	c.TLS.Certificates, c.TLS.ClientCAs = d.identity, d.trusted
	return nil
}

var tlsOptions = x.All(
	clientAuthOption("needClientAuth", needDoc, tls.RequireAndVerifyClientCert),
	clientAuthOption("transport.needClientAuth", needDoc, tls.RequireAndVerifyClientCert),
	clientAuthOption("wantClientAuth", wantDoc, tls.VerifyClientCertIfGiven),
	clientAuthOption("transport.wantClientAuth", wantDoc, tls.VerifyClientCertIfGiven),
	tlsListOption("transport.enabledProtocols", "Default `TLSv1.2,TLSv1.3`. Older ones are never served.", setVersions),
	tlsListOption("transport.enabledCipherSuites", "By their standard names. Naming any for TLS 1.3 enables all three of those.", setSuites),
	x.Only[Connector]("false", "transport.verifyHostName"),
)

const (
	needDoc = "Default `false`. A TLS client must show a certificate that the trust store vouches for."
	wantDoc = "Default `false`. A TLS client's certificate is checked if it shows one."
)

var errNotTLS = errors.New("needs a TLS connector, such as ssl://")

func clientAuthOption(name, doc string, level tls.ClientAuthType) x.Rule[Connector] {
	return x.Attr(name, doc, func(c *Connector, text string) error {
		on, err := x.Bool(text)
		switch {
		case err != nil || !on:
			return err
		case c.TLS == nil:
			return errNotTLS
		}
		c.TLS.ClientAuth = max(c.TLS.ClientAuth, level)
		return nil
	})
}

func tlsListOption(name, doc string, set func(*tls.Config, []string) error) x.Rule[Connector] {
	return x.Attr(name, doc, func(c *Connector, text string) error {
		if c.TLS == nil {
			return errNotTLS
		}
		names, _ := commaList(text)
		return set(c.TLS, names)
	})
}

func setVersions(settings *tls.Config, names []string) error {
	v12, v13 := slices.Contains(names, "TLSv1.2"), slices.Contains(names, "TLSv1.3")
	switch {
	case !v12 && !v13:
		return errors.New("must include TLSv1.2 or TLSv1.3")
	case !v12:
		settings.MinVersion = tls.VersionTLS13
	case !v13:
		settings.MaxVersion = tls.VersionTLS12
	}
	return nil
}

// setSuites passes over the suites that Go lacks or holds to be unsafe: fewer are served, never more.
func setSuites(settings *tls.Config, names []string) error {
	v13 := false
	for _, suite := range tls.CipherSuites() {
		switch {
		case !slices.Contains(names, suite.Name):
		case slices.Contains(suite.SupportedVersions, tls.VersionTLS13):
			v13 = true
		default:
			settings.CipherSuites = append(settings.CipherSuites, suite.ID)
		}
	}
	if !v13 {
		settings.MaxVersion = tls.VersionTLS12
	}
	if settings.CipherSuites == nil {
		settings.MinVersion = tls.VersionTLS13
	}
	if settings.MaxVersion != 0 && settings.MaxVersion < settings.MinVersion {
		return errors.New("names no suite that is safe and that the enabled protocols have")
	}
	return nil
}
