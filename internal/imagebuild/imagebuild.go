// Package imagebuild builds images through the Docker API.
//
// An image is tagged with a hash of everything that goes into it, so a stale
// one is never used and an unchanged one is never built twice. Any number of
// goroutines and processes may ask for the same image: one builds, the rest wait.
package imagebuild

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/gofrs/flock"
	"github.com/moby/moby/client"
	"github.com/moby/moby/client/pkg/jsonmessage"

	"github.com/mqchaos/mqchaos/internal/engine"
)

// A Context holds the files of a build by path, "Dockerfile" among them.
// A path that ends in a slash is an empty directory.
type Context map[string][]byte

// Build returns the reference "mqchaos/NAME:HASH" of the image made from
// files, and builds it if the engine lacks it.
func Build(ctx context.Context, name string, files Context) (string, error) {
	archive, err := files.archive()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(archive)
	ref := fmt.Sprintf("mqchaos/%s:%x", name, sum[:8])
	return ref, Ensure(ctx, ref, func(docker *client.Client) error {
		built, err := docker.ImageBuild(ctx, bytes.NewReader(archive), client.ImageBuildOptions{
			Tags:        []string{ref},
			Remove:      true,
			ForceRemove: true,
			NetworkMode: "host", // Reaches whatever package mirror the host can.
		})
		if err != nil {
			return err
		}
		return Await(built.Body)
	})
}

// Ensure calls create unless the engine already has the image ref.
func Ensure(ctx context.Context, ref string, create func(*client.Client) error) error {
	docker, err := engine.Client()
	if err != nil {
		return err
	}
	lock := lockFor(ref)
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return fmt.Errorf("wait for another build of %s: %w", ref, err)
	}
	defer lock.Close()

	if _, err = docker.ImageInspect(ctx, ref); errdefs.IsNotFound(err) {
		err = create(docker)
	}
	if err != nil {
		return fmt.Errorf("build %s: %w", ref, err)
	}
	return nil
}

// lockFor has one lock for each user and repository. It only saves work: two
// users who build the same tag at once make equivalent images.
func lockFor(ref string) *flock.Flock {
	repository, _, _ := strings.Cut(ref, ":")
	name := fmt.Sprintf("%s-%d.lock", strings.ReplaceAll(repository, "/", "-"), os.Getuid())
	return flock.New(filepath.Join(os.TempDir(), name))
}

// Await reads and closes the progress stream of a build, pull or import.
// If that failed, the error ends with the last lines of its output.
func Await(progress io.ReadCloser) error {
	defer progress.Close()
	var output strings.Builder
	if err := jsonmessage.DisplayStream(progress, &output); err != nil {
		lines := strings.Split(strings.TrimSpace(output.String()), "\n")
		return fmt.Errorf("%w\n%s", err, strings.Join(lines[max(0, len(lines)-20):], "\n"))
	}
	return nil
}

// archive gives the same bytes for the same files.
func (c Context) archive() ([]byte, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, path := range slices.Sorted(maps.Keys(c)) {
		headerErr := w.WriteHeader(&tar.Header{Name: path, Mode: 0o755, Size: int64(len(c[path]))})
		_, bodyErr := w.Write(c[path])
		if err := errors.Join(headerErr, bodyErr); err != nil {
			return nil, fmt.Errorf("pack %s: %w", path, err)
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}
