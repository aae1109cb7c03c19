// Package images builds the third-party servers that scenarios run, from
// Debian's packages, so that none of them needs a container registry.
//
// Each server is a folder here, whose Dockerfile starts from the Debian base.
package images

import (
	"context"
	"embed"
	"io/fs"
	"path"

	"github.com/mqchaos/mqchaos/internal/imagebuild"
)

//go:embed activemq jms redis carbon rabbitmq proton chromium peers shell
var folders embed.FS

// ActiveMQ returns a reference to an image of Debian's ActiveMQ Classic, with
// the official image's paths for configuration and data.
func ActiveMQ(ctx context.Context) (string, error) { return build(ctx, "activemq") }

// Redis returns a reference to an image of Debian's Redis, which syncs every
// write to /data. A service's command adds further options.
func Redis(ctx context.Context) (string, error) { return build(ctx, "redis") }

// RabbitMQ returns a reference to an image of Debian's RabbitMQ. It takes the
// official image's files in /etc/rabbitmq, and its STOMP and AMQP 1.0 plugins are
// there to be enabled.
func RabbitMQ(ctx context.Context) (string, error) { return build(ctx, "rabbitmq") }

// Carbon returns a reference to an image of Graphite's carbon-cache, which reads
// from RabbitMQ as its AMQP_ environment variables say and keeps a point a second.
func Carbon(ctx context.Context) (string, error) { return build(ctx, "carbon") }

// Chromium returns a reference to an image of a headless browser, which speaks
// the DevTools protocol on its standard input and output.
func Chromium(ctx context.Context) (string, error) { return build(ctx, "chromium") }

// Proton returns a reference to an image of Debian's Qpid Proton, an AMQP 1.0
// client that shares no code with go-amqp. Its scripts are in /clients.
func Proton(ctx context.Context) (string, error) { return build(ctx, "proton") }

// JMS returns a reference to an image of Debian's ActiveMQ Java client, with the
// programs that the scenarios drive.
func JMS(ctx context.Context) (string, error) { return build(ctx, "jms") }

// Peers returns a reference to an image with all that the benchmark runs beside
// mqbroker, as Debian ships it: ActiveMQ, its Java client, RabbitMQ and Redis.
func Peers(ctx context.Context) (string, error) { return build(ctx, "peers") }

// Shell returns a reference to an image of Debian with bash, curl and nc, the
// base of mqbroker's debian tag.
func Shell(ctx context.Context) (string, error) { return build(ctx, "shell") }

func build(ctx context.Context, folder string) (string, error) {
	entries, err := fs.ReadDir(folders, folder)
	if err != nil {
		return "", err
	}
	files := imagebuild.Context{}
	for _, entry := range entries {
		if files[entry.Name()], err = folders.ReadFile(path.Join(folder, entry.Name())); err != nil {
			return "", err
		}
	}
	if err := ensureBase(ctx); err != nil {
		return "", err
	}
	return imagebuild.Build(ctx, folder, files)
}
