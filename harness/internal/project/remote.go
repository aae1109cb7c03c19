package project

import (
	"context"
	"fmt"
	"strings"

	"github.com/docker/compose/v5/pkg/remote"
)

// remoteFileRejector is a loader.ResourceLoader that refuses what Compose would fetch from Git or
// an OCI registry. Without it, compose-go takes such a reference for a missing local file.
type remoteFileRejector struct{}

func (remoteFileRejector) Accept(reference string) bool {
	const offline = true
	return strings.HasPrefix(reference, remote.OciPrefix) || remote.NewGitRemoteLoader(nil, offline).Accept(reference)
}

func (remoteFileRejector) Load(_ context.Context, reference string) (string, error) {
	return "", fmt.Errorf("%s is a remote Compose file, which is not supported; use a local copy, such as the output of `docker compose config`", reference)
}

func (remoteFileRejector) Dir(string) string { return "" }
