// Package example is the first scenario of docs/harness.md, to run and to copy.
package example

import (
	"context"
	"log"
	"os"
	"testing"

	"github.com/mqchaos/mqchaos/brokerimg"
)

func TestMain(m *testing.M) {
	image, err := brokerimg.Build(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	os.Setenv("BROKER_IMAGE", image)
	m.Run()
}
