//go:build agents

package main

import (
	"embed"

	"github.com/mqchaos/mqchaos/harness/internal/agent"
)

// The Makefile compiles these, and sets the build tag. They are embedded here, and not
// in package agent, because `go mod vendor` fails on a missing file whatever the tags.
//
//go:embed agents/linux-*
var agents embed.FS

func init() { agent.Prebuilt = agents }
