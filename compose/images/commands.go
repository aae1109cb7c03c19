package images

import (
	"context"

	"github.com/mqchaos/mqchaos/internal/imagebuild"
)

// Orders returns a reference to an image of the example service in compose/orders.
func Orders(ctx context.Context) (string, error) {
	return buildCommand(ctx, "orders", "./compose/orders/service", "")
}

// FaultyBroker returns a reference to an image of the test broker in compose/faulty-broker.
// Like the brokers' official images, it has no HEALTHCHECK and keeps its store in a VOLUME.
func FaultyBroker(ctx context.Context) (string, error) {
	return buildCommand(ctx, "faulty-broker", "./compose/faulty-broker/broker", "VOLUME /data\n")
}

// buildCommand builds an image that holds one of this module's commands, with extra Dockerfile instructions.
func buildCommand(ctx context.Context, name, command, instructions string) (string, error) {
	binary, err := imagebuild.GoBinary(ctx, command)
	if err != nil {
		return "", err
	}
	dockerfile := "FROM scratch\nCOPY service /\nENTRYPOINT [\"/service\"]\n" + instructions
	return imagebuild.Build(ctx, name, imagebuild.Context{"Dockerfile": []byte(dockerfile), "service": binary})
}
