package images

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/internal/imagebuild"
)

const (
	base         = "mqchaos/debian:bookworm" // What the Dockerfiles start from.
	officialBase = "debian:bookworm-slim"
	suite        = "bookworm"
)

// ensureBase pulls the Debian base or, with no registry, bootstraps it.
func ensureBase(ctx context.Context) error {
	return imagebuild.Ensure(ctx, base, func(docker *client.Client) error {
		pullErr := pullBase(ctx, docker)
		if pullErr == nil {
			return nil
		}
		if err := bootstrapBase(ctx, docker); err != nil {
			return fmt.Errorf("cannot pull %s (%w), nor bootstrap it: %w", officialBase, pullErr, err)
		}
		return nil
	})
}

func pullBase(ctx context.Context, docker *client.Client) error {
	progress, err := docker.ImagePull(ctx, officialBase, client.ImagePullOptions{})
	if err != nil {
		return err
	}
	if err := imagebuild.Await(progress); err != nil {
		return err
	}
	_, err = docker.ImageTag(ctx, client.ImageTagOptions{Source: officialBase, Target: base})
	return err
}

func bootstrapBase(ctx context.Context, docker *client.Client) error {
	dir, err := os.MkdirTemp("", "mqchaos-debian-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	mmdebstrap, err := exec.LookPath("mmdebstrap")
	if err != nil {
		if mmdebstrap, err = fetchMmdebstrap(ctx, dir); err != nil {
			return fmt.Errorf("mmdebstrap is not installed, and fetching it failed: %w", err)
		}
	}
	tarball := filepath.Join(dir, "base.tar")
	if _, err := imagebuild.Run(exec.CommandContext(ctx, mmdebstrap, "--variant=apt", suite, tarball)); err != nil {
		return err
	}
	rootfs, err := os.Open(tarball)
	if err != nil {
		return err
	}
	defer rootfs.Close()
	progress, err := docker.ImageImport(ctx, client.ImageImportSource{Source: rootfs, SourceName: "-"}, base, client.ImageImportOptions{})
	if err != nil {
		return err
	}
	return imagebuild.Await(progress)
}

// fetchMmdebstrap unpacks the script into dir from the host's apt sources.
// Apt keeps its lists there too, so nothing on the host changes.
func fetchMmdebstrap(ctx context.Context, dir string) (string, error) {
	cmd := exec.CommandContext(ctx, "sh", "-ec", `
		mkdir -p lists/partial cache
		apt() { apt-get -q -o Dir::State::lists="$PWD/lists" -o Dir::Cache="$PWD/cache" "$@"; }
		apt update || true # One broken source need not be the one that has the package.
		apt download mmdebstrap
		dpkg-deb --extract mmdebstrap_*.deb unpacked`)
	cmd.Dir = dir
	_, err := imagebuild.Run(cmd)
	return filepath.Join(dir, "unpacked/usr/bin/mmdebstrap"), err
}
