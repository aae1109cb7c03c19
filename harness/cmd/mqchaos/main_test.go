package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mqchaos/mqchaos/brokerimg"
	"github.com/mqchaos/mqchaos/compose/images"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"mqchaos": main}) }

func TestWithoutDocker(t *testing.T) { runScripts(t, "testdata/offline") }
func TestWithDocker(t *testing.T)    { runScripts(t, "testdata/docker") }

func runScripts(t *testing.T, dir string) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			for _, pair := range os.Environ() { // Docker must be found, and Go its caches.
				if name, value, _ := strings.Cut(pair, "="); name == "HOME" || strings.HasPrefix(name, "DOCKER_") || strings.HasPrefix(name, "GO") {
					env.Setenv(name, value)
				}
			}
			topologies, err := filepath.Abs("../../../compose")
			env.Setenv("TOPOLOGIES", topologies)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": expectStatus, "image": buildImage, "certificate": writeCertificate, "nowhere": findNowhere,
		},
	})
}

// expectStatus is "status N ARG...", which runs mqchaos.
func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec("mqchaos", args[1:]...)
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("the exit status is %d, not %s", status, args[0])
	}
}

// buildImage is "image NAME...", which sets each NAME_IMAGE.
func buildImage(ts *testscript.TestScript, _ bool, names []string) {
	builders := map[string]func(context.Context) (string, error){
		"BROKER": brokerimg.Build, "ORDERS": images.Orders, "RABBITMQ": images.RabbitMQ, "REDIS": images.Redis,
	}
	for _, name := range names {
		image, err := builders[name](context.Background())
		ts.Check(err)
		ts.Setenv(name+"_IMAGE", image)
	}
}

// writeCertificate is "certificate FILE HOST", which writes a self-signed one and its key.
func writeCertificate(ts *testscript.TestScript, _ bool, args []string) {
	public, key, err := ed25519.GenerateKey(nil)
	ts.Check(err)
	self := &x509.Certificate{DNSNames: args[1:], NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, self, self, public, key)
	ts.Check(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	ts.Check(err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), text, 0o644))
}

// findNowhere is "nowhere TEXT DIR", which fails if any file below DIR has the text.
func findNowhere(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(filepath.WalkDir(ts.MkAbs(args[1]), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(ts.ReadFile(path), args[0]) {
			ts.Fatalf("%s has %q", path, args[0])
		}
		return err
	}))
}
