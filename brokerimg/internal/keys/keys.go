// Package keys reads the key and trust stores that Java users have: JKS, PKCS#12 and PEM. It goes by a
// file's content and not its declared type, as Java does: keytool writes PKCS#12 into files named .jks.
package keys

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

var jksMagic = []byte{0xFE, 0xED, 0xFE, 0xED}

func isPEM(data []byte) bool { return bytes.Contains(data, []byte("-----BEGIN ")) }

// Identity returns the private key in a store, with its certificate chain. keyPassword applies to JKS.
func Identity(path, password, keyPassword string) (tls.Certificate, error) {
	return read(path, func(data []byte) (tls.Certificate, error) {
		switch {
		case bytes.HasPrefix(data, jksMagic):
			return jksIdentity(data, password, keyPassword)
		case isPEM(data):
			return tls.X509KeyPair(data, data)
		}
		key, leaf, issuers, err := pkcs12.DecodeChain(data, password)
		if err != nil {
			return tls.Certificate{}, err
		}
		identity := tls.Certificate{PrivateKey: key, Certificate: [][]byte{leaf.Raw}}
		for _, issuer := range issuers {
			identity.Certificate = append(identity.Certificate, issuer.Raw)
		}
		return identity, nil
	})
}

// Trust returns the certificates that a store trusts. As in Java, those of its own keys count.
func Trust(path, password string) (*x509.CertPool, error) {
	return read(path, func(data []byte) (*x509.CertPool, error) {
		encoded, err := trusted(data, password)
		if err != nil {
			return nil, err
		}
		if len(encoded) == 0 {
			return nil, errors.New("holds no certificate")
		}
		pool := x509.NewCertPool()
		for _, der := range encoded {
			certificate, err := x509.ParseCertificate(der)
			if err != nil {
				return nil, err
			}
			pool.AddCert(certificate)
		}
		return pool, nil
	})
}

func read[T any](path string, decode func([]byte) (T, error)) (decoded T, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return decoded, err
	}
	if decoded, err = decode(data); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return decoded, err
}

func trusted(data []byte, password string) (encoded [][]byte, err error) {
	switch {
	case bytes.HasPrefix(data, jksMagic):
		return jksTrusted(data, password)
	case isPEM(data):
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" {
				encoded = append(encoded, block.Bytes)
			}
		}
		return encoded, nil
	}
	if _, leaf, _, err := pkcs12.DecodeChain(data, password); err == nil {
		return [][]byte{leaf.Raw}, nil
	}
	certificates, err := pkcs12.DecodeTrustStore(data, password)
	for _, certificate := range certificates {
		encoded = append(encoded, certificate.Raw)
	}
	return encoded, err
}

func openJKS(data []byte, password string) (keystore.KeyStore, error) {
	store := keystore.New(keystore.WithOrderedAliases())
	if err := store.Load(bytes.NewReader(data), []byte(password)); err != nil {
		return store, fmt.Errorf("wrong password, or a damaged store: %w", err)
	}
	return store, nil
}

func jksIdentity(data []byte, password, keyPassword string) (identity tls.Certificate, err error) {
	store, err := openJKS(data, password)
	if err != nil {
		return identity, err
	}
	for _, alias := range store.Aliases() {
		if !store.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, []byte(keyPassword))
		if err != nil {
			return identity, fmt.Errorf("wrong password for the key %q: %w", alias, err)
		}
		for _, certificate := range entry.CertificateChain {
			identity.Certificate = append(identity.Certificate, certificate.Content)
		}
		identity.PrivateKey, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
		return identity, err
	}
	return identity, errors.New("holds no private key")
}

func jksTrusted(data []byte, password string) (encoded [][]byte, err error) {
	store, err := openJKS(data, password)
	if err != nil {
		return nil, err
	}
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			encoded = append(encoded, entry.Certificate.Content)
		} else if chain, err := store.GetPrivateKeyEntryCertificateChain(alias); err == nil && len(chain) > 0 {
			encoded = append(encoded, chain[0].Content)
		}
	}
	return encoded, nil
}
