package brokerimg

import (
	"context"
	_ "embed"
	"strings"

	"github.com/mqchaos/mqchaos/compose/images"
	"github.com/mqchaos/mqchaos/internal/imagebuild"
)

var (
	//go:embed debian.Dockerfile
	debianDockerfile string
	//go:embed activemq.sh
	startScript []byte
)

// BuildDebian is Build for the variant with bash, curl, nc and an activemq
// command, which the health checks and commands written for the official
// image need. Its first build needs apt.
func BuildDebian(ctx context.Context) (string, error) {
	broker, err := Build(ctx)
	if err != nil {
		return "", err
	}
	base, err := images.Shell(ctx)
	if err != nil {
		return "", err
	}
	// The references are in the Dockerfile, so the tag's hash covers them.
	return imagebuild.Build(ctx, "mqbroker", imagebuild.Context{
		"Dockerfile": []byte(strings.NewReplacer("@BROKER@", broker, "@BASE@", base).Replace(debianDockerfile)),
		"activemq":   startScript,
	})
}
