package stack

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	moby "github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/harness/internal/project"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
	"github.com/mqchaos/mqchaos/harness/internal/watchdog"
	"github.com/mqchaos/mqchaos/internal/imagebuild"
)

// makeCopies gives the run its own version of each writable bind mount.
func (s *Stack) makeCopies(ctx context.Context) error {
	ctx, cancel := wait.Within(ctx, createTimeout)
	defer cancel()
	for i, c := range s.model.Copies {
		var err error
		if c.Volume != "" {
			err = s.fillVolume(ctx, c)
		} else {
			copied := filepath.Join(s.watchdog.Dir, "copy-"+strconv.Itoa(i))
			s.model.Remount(c.Path, copied)
			err = copyFile(c.Path, copied)
		}
		if err != nil {
			return fmt.Errorf("copy %s for this run: %w", c.Path, err)
		}
	}
	return nil
}

// copyFile keeps the mode and, if this user may set it, the owner.
func copyFile(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	_ = os.Remove(to) // The copy for a trial boot may be read-only.
	if err := os.WriteFile(to, content, 0o600); err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok {
		_ = os.Chown(to, int(owner.Uid), int(owner.Gid))
	}
	return os.Chmod(to, info.Mode())
}

// fillVolume has the engine do the copying, between two containers that never start. It
// sees the files and their owners as a service would, also those that this user may not read.
func (s *Stack) fillVolume(ctx context.Context, c project.Copy) error {
	image, err := imagebuild.Build(ctx, "empty", imagebuild.Context{"Dockerfile": []byte("FROM scratch\nCMD [\"none\"]\n")})
	if err != nil {
		return err
	}
	labels := map[string]string{watchdog.ProjectLabel: s.Project}
	volume := s.model.Volumes[c.Volume]
	_, err = s.docker.VolumeCreate(ctx, moby.VolumeCreateOptions{Name: volume.Name, Driver: volume.Driver, DriverOpts: volume.DriverOpts, Labels: labels})
	if err != nil {
		return err
	}
	s.model.Volumes[c.Volume] = types.VolumeConfig{Name: volume.Name, External: true} // To Compose, which did not make it.

	var ids []string
	defer func() {
		for _, id := range ids {
			_, _ = s.docker.ContainerRemove(ctx, id, moby.ContainerRemoveOptions{}) // Or the sweep does.
		}
	}()
	for _, m := range []mount.Mount{
		{Type: mount.TypeBind, Source: c.Path, Target: "/copy", ReadOnly: true},
		{Type: mount.TypeVolume, Source: volume.Name, Target: "/copy"},
	} {
		created, err := s.docker.ContainerCreate(ctx, moby.ContainerCreateOptions{
			Config:     &container.Config{Image: image, Labels: labels},
			HostConfig: &container.HostConfig{Mounts: []mount.Mount{m}, NetworkMode: "none"},
		})
		if err != nil {
			return err
		}
		ids = append(ids, created.ID)
	}
	archive, err := s.docker.CopyFromContainer(ctx, ids[0], moby.CopyFromContainerOptions{SourcePath: "/copy"})
	if err != nil {
		return err
	}
	_, err = s.docker.CopyToContainer(ctx, ids[1], moby.CopyToContainerOptions{DestinationPath: "/", Content: archive.Content})
	err = errors.Join(err, archive.Content.Close())
	if err != nil || len(c.MountPoints) == 0 {
		return err
	}
	return s.createDirectories(ctx, ids[1], "/copy", c.MountPoints)
}

// createDirectories takes names that are relative to parent, in the container.
func (s *Stack) createDirectories(ctx context.Context, containerID, parent string, names []string) error {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, name := range names {
		if err := writer.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755}); err != nil {
			return err
		}
	}
	if err := writer.Close(); err != nil {
		return err
	}
	_, err := s.docker.CopyToContainer(ctx, containerID, moby.CopyToContainerOptions{DestinationPath: parent, Content: &archive})
	return err
}
