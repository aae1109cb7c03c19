package scenarios

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
)

// Only a broker with the password, that trusts the certificate, can schedule.
// Turning the host name check off leaves the chain checked.
func redisOverTLS(t *testing.T) {
	password := rand.Text()
	stack := upWithRedis(t, "scheduler-tls", harness.Env("CERTIFICATES", redisCertificates(t)), harness.Env("REDIS_PASSWORD", password))
	for _, name := range []string{"right", "any-name"} {
		stack.Node(name).AwaitLog(storeLog)
		assert.NilError(t, schedule(t, stack, stack.Node(name), inAnHour...))
	}
	for name, cause := range map[string]string{
		"wrong-password":       "WRONGPASS",
		"wrong-name":           "certificate is valid for redis, not alias",
		"any-name-wrong-chain": "certificate signed by unknown authority",
	} {
		broker := stack.Node(name)
		broker.AwaitLog(cause)
		assert.ErrorContains(t, schedule(t, stack, broker, inAnHour...), cause)
		assert.Assert(t, !strings.Contains(broker.Log(), password), "%s logged the password", broker)
	}
}

// redisCertificates returns the directory that compose/scheduler-tls asks for.
func redisCertificates(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	assert.NilError(t, os.Chmod(dir, 0o755)) // The containers run as other users.
	write := func(name, kind string, der []byte, err error) {
		assert.NilError(t, err)
		path := filepath.Join(dir, name)
		assert.NilError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o644))
		assert.NilError(t, os.Chmod(path, 0o644))
	}
	type identity struct {
		*x509.Certificate
		key ed25519.PrivateKey
	}
	issue := func(name string, issuer *identity) *identity {
		public, key, err := ed25519.GenerateKey(nil)
		assert.NilError(t, err)
		subject := &identity{&x509.Certificate{
			Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, IsCA: issuer == nil, BasicConstraintsValid: true,
			NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		}, key}
		if issuer == nil {
			issuer = subject
		}
		der, err := x509.CreateCertificate(rand.Reader, subject.Certificate, issuer.Certificate, public, issuer.key)
		write(name+".pem", "CERTIFICATE", der, err)
		return subject
	}
	issue("stranger", nil)
	der, err := x509.MarshalPKCS8PrivateKey(issue("redis", issue("ca", nil)).key)
	write("redis.key", "PRIVATE KEY", der, err)
	return dir
}
