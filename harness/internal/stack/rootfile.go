package stack

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"path"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	moby "github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/harness/internal/watchdog"
)

// rootFileDirectory holds the store files that a service keeps directly in /.
const rootFileDirectory = "/.mqchaos-store"

// linkRootFiles gives a service a derived image, in which each of the files in / is a
// symbolic link into rootFileDirectory. Docker mounts a volume neither at / nor as a file.
func (s *Stack) linkRootFiles(ctx context.Context, name string, files []string) error {
	service := s.model.Services[name]
	image, err := s.docker.ImageInspect(ctx, service.Image)
	if err != nil {
		return err
	}
	config := &container.Config{Image: service.Image, Labels: map[string]string{watchdog.ProjectLabel: s.Project}}
	if image.Config == nil || len(image.Config.Entrypoint)+len(image.Config.Cmd) == 0 {
		config.Cmd = []string{"none"} // Docker requires one. The service's own replaces it.
	}
	created, err := s.docker.ContainerCreate(ctx, moby.ContainerCreateOptions{Config: config})
	if err != nil {
		return err
	}
	defer func() {
		_, _ = s.docker.ContainerRemove(ctx, created.ID, moby.ContainerRemoveOptions{RemoveVolumes: true}) // Or the sweep does.
	}()
	archive, err := s.archiveRootFiles(ctx, created.ID, files)
	if err != nil {
		return err
	}
	if _, err := s.docker.CopyToContainer(ctx, created.ID, moby.CopyToContainerOptions{DestinationPath: "/", Content: archive}); err != nil {
		return err
	}
	// The project's prefix has the sweep remove the image.
	service.Image, service.PullPolicy = s.Project+"-"+strings.ToLower(name)+":store", types.PullPolicyNever
	s.model.Services[name] = service
	_, err = s.docker.ContainerCommit(ctx, created.ID, moby.ContainerCommitOptions{Reference: service.Image})
	return err
}

// archiveRootFiles returns a tar archive of the links, and of rootFileDirectory with
// those of the files that the container has.
func (s *Stack) archiveRootFiles(ctx context.Context, containerID string, files []string) (io.Reader, error) {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: rootFileDirectory[1:], Mode: 0o777}); err != nil {
		return nil, err
	}
	for _, file := range files {
		target := path.Join(rootFileDirectory, file)
		if err := s.archiveFile(ctx, containerID, file, target[1:], archive); err != nil && !errdefs.IsNotFound(err) {
			return nil, err
		}
		if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: file[1:], Linkname: target, Mode: 0o777}); err != nil {
			return nil, err
		}
	}
	return &buffer, archive.Close()
}

// archiveFile adds a container's file to archive under a new name, with its owner and mode.
func (s *Stack) archiveFile(ctx context.Context, containerID, file, name string, archive *tar.Writer) error {
	copied, err := s.docker.CopyFromContainer(ctx, containerID, moby.CopyFromContainerOptions{SourcePath: file})
	if err != nil {
		return err
	}
	defer copied.Content.Close()
	source := tar.NewReader(copied.Content)
	header, err := source.Next()
	if err != nil {
		return err
	}
	header.Name = name
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyN(archive, source, header.Size)
	return err
}
