// Command image builds the mqbroker images and tags them mqchaos/mqbroker:latest
// and mqchaos/mqbroker:debian, for use outside the tests.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/brokerimg"
	"github.com/mqchaos/mqchaos/internal/engine"
)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// run tags latest first, since that image needs no apt.
func run(ctx context.Context) error {
	if err := buildAndTag(ctx, brokerimg.Build, "mqchaos/mqbroker:latest"); err != nil {
		return err
	}
	return buildAndTag(ctx, brokerimg.BuildDebian, "mqchaos/mqbroker:debian")
}

func buildAndTag(ctx context.Context, build func(context.Context) (string, error), tag string) error {
	docker, err := engine.Client()
	if err != nil {
		return err
	}
	ref, err := build(ctx)
	if err != nil {
		return err
	}
	if _, err := docker.ImageTag(ctx, client.ImageTagOptions{Source: ref, Target: tag}); err != nil {
		return err
	}
	fmt.Println("built", ref, "and tagged it", tag)
	return nil
}
