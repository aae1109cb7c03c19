package stack

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	moby "github.com/moby/moby/client"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/internal/agent/storefile"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// trialMessageTimeout bounds the handshake and the confirmation of a trial message.
const trialMessageTimeout = 5 * time.Second

// A layerStore is the data that a node keeps in its container's writable layer.
type layerStore struct {
	directories []string // None lies inside another.
	rootFiles   []string // Directly in /, where no volume can be mounted.
}

func (l layerStore) paths() []string { return slices.Concat(l.directories, l.rootFiles) }

// findLayerStores returns, by service, the stores in the layers of the disk targets
// whose disks show none. If sentMessage is true, a broker may hold a trial message.
func (s *Stack) findLayerStores(ctx context.Context) (stores map[string]layerStore, sentMessage bool, err error) {
	targets, err := s.Group(s.diskTargets()...)
	if err != nil {
		return nil, false, err
	}
	ctx, cancel := wait.Within(ctx, createTimeout) // A diff reads the whole image, however large.
	defer cancel()
	if targets, err = targets.running(ctx); err != nil {
		return nil, false, err
	}
	stores = map[string]layerStore{}
	var mu sync.Mutex
	err = targets.Each(ctx, func(n *Node, ctx context.Context) error {
		found, err := n.hasStoreOnDisk(ctx)
		if found || err != nil {
			return err
		}
		sent := n.sendTrialMessage(ctx)
		store, err := n.findLayerStore(ctx)
		mu.Lock()
		defer mu.Unlock()
		sentMessage = sentMessage || sent
		if len(store.paths()) > 0 {
			stores[n.Name] = store
		}
		return err
	})
	return stores, sentMessage, err
}

// hasStoreOnDisk reports whether the boot wrote binary data to one of the node's
// disks. Text is not enough: it may be configuration that an entrypoint generated.
func (n *Node) hasStoreOnDisk(ctx context.Context) (bool, error) {
	for _, d := range (Group{n}).disks() {
		class, err := d.ClassifyWrites(ctx, d.writesSince(d.created))
		if class == storefile.Binary || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// sendTrialMessage makes a broker create a store that it creates only at the first
// message. It reports whether it sent one. A refusal is no error: the node may be a standby or need a login.
func (n *Node) sendTrialMessage(ctx context.Context) (sent bool) {
	endpoints, _ := n.endpoints() // A node that is no broker has none.
	queue := client.Destination{Kind: client.Queue, Name: "mqchaos.trial"}
	message := client.Message{Persistent: true, Properties: map[string]string{storefile.MessageMarker: "0"}, Body: []byte("trial")}
	for _, endpoint := range endpoints {
		conn, err := endpoint.Dial(ctx, client.Options{Timeout: trialMessageTimeout})
		if err != nil {
			continue
		}
		sent = true
		replies := make(chan error, 1)
		if err = conn.Send(queue, message, func(err error) { replies <- err }); err == nil {
			err = <-replies // The timeout bounds this.
		}
		conn.Close()
		if err == nil {
			break
		}
	}
	return sent
}

// findLayerStore finds the data in the container's diff against its image.
func (n *Node) findLayerStore(ctx context.Context) (store layerStore, err error) {
	diff, err := n.stack.docker.ContainerDiff(ctx, n.id, moby.ContainerDiffOptions{})
	if err != nil {
		return store, fmt.Errorf("list the changed files of %s: %w", n.Name, err)
	}
	changes, hasChildren := map[string]container.ChangeType{}, map[string]bool{}
	for _, change := range diff.Changes {
		changes[change.Path], hasChildren[path.Dir(change.Path)] = change.Kind, true
	}
	// The diff lists the mount points that Docker created, that of its init included.
	covered := append(n.stack.mountTargets(n.Name), "/sbin/docker-init", "/usr/sbin/docker-init")
	for _, mount := range n.view.Load().Mounts {
		covered = append(covered, mount.Destination)
	}
	for _, change := range diff.Changes {
		isAncestor := func(directory string) bool { return isWithin(change.Path, directory) }
		if change.Kind == container.ChangeDelete || hasChildren[change.Path] ||
			slices.ContainsFunc(covered, isAncestor) || slices.ContainsFunc(store.directories, isAncestor) {
			continue
		}
		header, err := n.statData(ctx, change.Path)
		switch {
		case err != nil:
			return store, fmt.Errorf("read %s of %s: %w", change.Path, n.Name, err)
		case header == nil, header.Typeflag == tar.TypeDir && change.Kind == container.ChangeModify:
		case header.Typeflag == tar.TypeReg && path.Dir(change.Path) == "/":
			store.rootFiles = append(store.rootFiles, change.Path)
		default:
			mountPoint := chooseMountPoint(change.Path, changes)
			store.directories = append(slices.DeleteFunc(store.directories, func(other string) bool { return isWithin(other, mountPoint) }), mountPoint)
		}
	}
	slices.Sort(store.directories)
	return store, nil
}

// chooseMountPoint returns the nearest ancestor of a changed path that the image has, so that the service
// creates the same directories as before, as the same user. It stops short of /.
func chooseMountPoint(changed string, changes map[string]container.ChangeType) string {
	for path.Dir(changed) != "/" {
		changed = path.Dir(changed)
		if changes[changed] != container.ChangeAdd {
			break
		}
	}
	return changed
}

func isWithin(file, directory string) bool { return strings.HasPrefix(file+"/", directory+"/") }

// statData returns the header of a file or directory in the container, or nil if it is auxiliary or gone.
func (n *Node) statData(ctx context.Context, file string) (*tar.Header, error) {
	if storefile.IsRuntimePath(file) {
		return nil, nil
	}
	copied, err := n.stack.docker.CopyFromContainer(ctx, n.id, moby.CopyFromContainerOptions{SourcePath: file})
	if errdefs.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer copied.Content.Close()
	archive := tar.NewReader(copied.Content)
	header, err := archive.Next()
	if errors.Is(err, io.EOF) { // A socket, or a file that was deleted meanwhile.
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir {
		return nil, nil
	}
	class, err := storefile.Classify(file, archive)
	if class == storefile.Auxiliary {
		return nil, err
	}
	return header, nil
}

// mountLayerStore changes the model so that a node's next boot writes store to volumes.
func (s *Stack) mountLayerStore(ctx context.Context, name string, store layerStore) error {
	for _, directory := range store.directories {
		s.addVolume(name, directory)
	}
	if len(store.rootFiles) == 0 {
		return nil
	}
	s.addVolume(name, rootFileDirectory)
	return s.patiently(ctx, func(ctx context.Context) error { return s.linkRootFiles(ctx, name, store.rootFiles) })
}
