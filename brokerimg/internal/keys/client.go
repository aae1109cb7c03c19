package keys

import (
	"crypto/tls"
	"crypto/x509"
)

// Client returns the TLS settings for dialing host. With no trusted certificates, the system's apply.
// Without checkName the certificate may be for any host, but its chain is checked all the same.
func Client(host string, checkName bool, trusted *x509.CertPool, identity []tls.Certificate) *tls.Config {
	settings := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: host, RootCAs: trusted, Certificates: identity}
	if checkName {
		return settings
	}
	settings.InsecureSkipVerify = true // Go can only skip both checks
	settings.VerifyConnection = func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: trusted, Intermediates: x509.NewCertPool()}
		for _, issuer := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(issuer)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
	return settings
}
