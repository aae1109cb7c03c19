package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
)

// MaxCopyBytes bounds the copy of one bind mount.
const MaxCopyBytes = 1 << 30

// A Copy is a run's own version of a mounted file or directory that a container could write to.
type Copy struct {
	Path string
	// Volume is the key of the volume to fill. A single file has none, and stays a bind mount.
	Volume string
	// MountPoints are directories to create in the volume, relative to its root. Docker
	// cannot create them under a read-only mount.
	MountPoints []string
}

// A bindSource is a host path that is mounted, with its symbolic links resolved.
type bindSource struct {
	path     string
	services []string
	writable bool        // Some container mounts this very path writable.
	info     fs.FileInfo // Nil if the path does not exist.

	copied bool
	volume string // The key of the volume that holds the copy, unless it is a single file.
}

// relativePath returns the path of inner within s, if it lies strictly inside.
func (s *bindSource) relativePath(inner *bindSource) (relative string, isInside bool) {
	relative, err := filepath.Rel(s.path, inner.path)
	return relative, err == nil && relative != "." && filepath.IsLocal(relative)
}

// copyBindMounts keeps the run from writing to the user's files. Each mounted path that any
// container can write to gets one copy, which every container that could see the path mounts.
func (p *Project) copyBindMounts() {
	sources, refusalCount := p.listBindSources(), len(p.Refusals)
	for _, source := range sources {
		source.copied = source.writable || slices.ContainsFunc(sources, func(outer *bindSource) bool {
			_, isInside := outer.relativePath(source)
			return isInside && outer.writable
		})
		if err := source.inspect(); err != nil {
			p.refuse("service %s: bind mount: %v", source.services[0], err)
		}
	}
	if len(p.Refusals) > refusalCount {
		return
	}
	for _, source := range sources {
		var mountPoints []string
		for _, inner := range sources {
			if relative, isInside := source.relativePath(inner); isInside && inner.info == nil {
				mountPoints = append(mountPoints, relative)
			}
		}
		// Creating a mount point in the user's directory would change it.
		source.copied = source.copied || len(mountPoints) > 0 && checkCopyable(source.path) == nil
		if source.copied {
			p.addCopy(source, mountPoints)
		}
	}
	p.forEachContainer(func(_ string, container *types.ContainerSpec) { mountCopies(container, sources) })
}

// listBindSources sorts by path, so a directory precedes its contents.
func (p *Project) listBindSources() (sources []*bindSource) {
	byPath := map[string]*bindSource{}
	p.forEachContainer(func(service string, container *types.ContainerSpec) {
		for _, mount := range container.Volumes {
			if mount.Type != types.VolumeTypeBind {
				continue
			}
			resolved := resolveSymlinks(mount.Source)
			if byPath[resolved] == nil {
				byPath[resolved] = &bindSource{path: resolved}
			}
			source := byPath[resolved]
			source.services, source.writable = appendUnique(source.services, service), source.writable || !mount.ReadOnly
		}
	})
	for _, resolved := range sortedKeys(byPath) {
		sources = append(sources, byPath[resolved])
	}
	return sources
}

// resolveSymlinks resolves the part of hostPath that exists.
func resolveSymlinks(hostPath string) string {
	hostPath = filepath.Clean(hostPath)
	resolved, err := filepath.EvalSymlinks(hostPath)
	if err == nil {
		return resolved
	}
	if parent := filepath.Dir(hostPath); parent != hostPath {
		return filepath.Join(resolveSymlinks(parent), filepath.Base(hostPath))
	}
	return hostPath
}

// inspect sets s.info, and returns an error if the path cannot be isolated.
func (s *bindSource) inspect() (err error) {
	s.info, err = os.Stat(s.path)
	switch {
	case s.writable && errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil: // Docker would create it, as a directory that belongs to root.
		return err
	case s.info.Mode().Type() == fs.ModeSocket, s.copied && !s.info.IsDir() && !s.info.Mode().IsRegular():
		return fmt.Errorf("%s is a socket or device, which leads outside the run", s.path)
	case s.copied:
		return checkCopyable(s.path)
	}
	return nil
}

func checkCopyable(hostPath string) error {
	if slices.ContainsFunc([]string{"/dev", "/proc", "/sys"}, func(kernel string) bool { return hasPathPrefix(hostPath, kernel) }) || hostPath == "/" {
		return fmt.Errorf("%s is the host's own, and cannot be copied; add :ro", hostPath)
	}
	var bytes int64
	return filepath.WalkDir(hostPath, func(_ string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil { // The engine copies, and may read what we cannot.
			bytes += info.Size()
		}
		if bytes > MaxCopyBytes {
			return fmt.Errorf("%s is over %d MiB, too much to copy; add :ro, or use a named volume", hostPath, MaxCopyBytes>>20)
		}
		return nil
	})
}

func hasPathPrefix(name, directory string) bool {
	return strings.HasPrefix(path.Clean(name)+"/", strings.TrimSuffix(path.Clean(directory), "/")+"/")
}

func (p *Project) addCopy(source *bindSource, mountPoints []string) {
	services := strings.Join(source.services, ", ")
	if source.info != nil && !source.info.IsDir() {
		p.rewrote("service %s: a copy stands in for the file %s", services, source.path)
		p.Copies = append(p.Copies, Copy{Path: source.path})
		return
	}
	if p.Volumes == nil {
		p.Volumes = types.Volumes{}
	}
	source.volume = fmt.Sprintf("mqchaos-copy-%d", len(p.Volumes))
	p.Volumes[source.volume] = types.VolumeConfig{Name: p.Name + "_" + source.volume}
	if source.info == nil {
		p.rewrote("service %s: a new volume stands in for %s, which does not exist", services, source.path)
		return
	}
	p.rewrote("service %s: a volume with a copy stands in for the directory %s", services, source.path)
	p.Copies = append(p.Copies, Copy{source.path, source.volume, mountPoints})
}

// mountCopies points the container's bind mounts at the copies. Under the mount of a directory it
// also mounts the copy of each path inside, since volume subpaths need Docker 26.
func mountCopies(container *types.ContainerSpec, sources []*bindSource) {
	declared := slices.Clone(container.Volumes)
	for i, mount := range declared {
		if mount.Type != types.VolumeTypeBind {
			continue
		}
		resolved := resolveSymlinks(mount.Source)
		outer := sources[slices.IndexFunc(sources, func(s *bindSource) bool { return s.path == resolved })]
		if outer.copied {
			container.Volumes[i] = outer.mountCopy(mount)
		}
		for _, inner := range sources {
			relative, isInside := outer.relativePath(inner)
			target := path.Join(mount.Target, relative)
			hasMountPoint := inner.info != nil || outer.copied
			if isInside && inner.copied && hasMountPoint && !isShadowed(target, mount.Target, declared, container.Tmpfs) {
				nested := inner.mountCopy(types.ServiceVolumeConfig{Type: types.VolumeTypeBind, Target: target, ReadOnly: mount.ReadOnly})
				if nested.Volume != nil {
					nested.Volume.NoCopy = true // The outer mount hid the image's files.
				}
				container.Volumes = append(container.Volumes, nested)
			}
		}
	}
}

// isShadowed reports whether a mount below outerTarget covers target.
func isShadowed(target, outerTarget string, mounts []types.ServiceVolumeConfig, tmpfs []string) bool {
	var targets []string
	for _, mount := range mounts {
		targets = append(targets, mount.Target)
	}
	for _, entry := range tmpfs {
		directory, _, _ := strings.Cut(entry, ":")
		targets = append(targets, directory)
	}
	return slices.ContainsFunc(targets, func(other string) bool { return hasPathPrefix(target, other) && !hasPathPrefix(outerTarget, other) })
}

func (s *bindSource) mountCopy(mount types.ServiceVolumeConfig) types.ServiceVolumeConfig {
	if s.volume == "" {
		mount.Source = s.path // Until Remount.
		return mount
	}
	mount.Type, mount.Source, mount.Bind, mount.Consistency = types.VolumeTypeVolume, s.volume, nil, ""
	mount.Volume = &types.ServiceVolumeVolume{NoCopy: s.info != nil}
	return mount
}

// Remount points the bind mounts of a file at its copy.
func (p *Project) Remount(file, copied string) {
	p.forEachContainer(func(_ string, container *types.ContainerSpec) {
		for i, mount := range container.Volumes {
			if mount.Type == types.VolumeTypeBind && mount.Source == file {
				container.Volumes[i].Source = copied
			}
		}
	})
}
