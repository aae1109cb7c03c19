//go:build linux

package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"sync"
	"time"

	"software.sslmate.com/src/go-pkcs12"
)

const keyStorePassword = "throwaway"

// credentials are one self-signed certificate and its key, as each party wants them.
type credentials struct {
	keyStore, pem []byte
	trust         *tls.Config
}

var identity = sync.OnceValue(func() credentials {
	const host = "localhost"
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: host}, DNSNames: []string{host}, NotAfter: time.Now().AddDate(0, 0, 1)}
	certificate := must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))))
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	return credentials{
		keyStore: must(pkcs12.Modern2023.Encode(key, certificate, nil, keyStorePassword)),
		pem: append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}),
			pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})...),
		trust: &tls.Config{RootCAs: roots, ServerName: host},
	}
})

// must is for calls whose only inputs are the constants above.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
