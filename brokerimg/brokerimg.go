// Package brokerimg builds the mqbroker image from source, with no registry.
//
// The image keeps the official ActiveMQ image's paths, so a Compose file can
// swap one for the other: it reads /opt/apache-activemq/conf/activemq.xml and
// stores messages in /opt/apache-activemq/data.
package brokerimg

import (
	"context"
	_ "embed"

	"github.com/mqchaos/mqchaos/internal/imagebuild"
)

var (
	//go:embed Dockerfile
	dockerfile []byte
	//go:embed activemq.xml
	defaultConfig []byte
	//go:embed credentials.properties
	defaultCredentials []byte
)

// Build returns a reference to the mqbroker image for the current source, and
// builds the image if Docker lacks it. It needs the Go tool, and works from
// any module that requires this one.
func Build(ctx context.Context) (string, error) {
	binary, err := imagebuild.GoBinary(ctx, "./brokerimg/cmd/mqbroker")
	if err != nil {
		return "", err
	}
	return imagebuild.Build(ctx, "mqbroker", imagebuild.Context{
		"Dockerfile":             dockerfile,
		"mqbroker":               binary,
		"activemq.xml":           defaultConfig,
		"credentials.properties": defaultCredentials,
		"data/":                  nil,
	})
}
