package standby

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrSharedOverNetwork refuses a second broker on NFS or SMB. Their clients cache names and data,
// so a deposed broker could pass its epoch check and confirm what its successor never reads.
var ErrSharedOverNetwork = errors.New("another broker is using the store, and a network filesystem cannot fence it; " +
	"run one broker, or share a local filesystem")

func (s *standby) newSharingError() error {
	return fmt.Errorf("%s is on %s: %w", s.Dir, s.networkFilesystem, ErrSharedOverNetwork)
}

// checkLeaseStopped covers a network mount whose locks are local to each host, such as NFS with
// nolock: the epoch's file is unlocked here while its holder still advances the lease.
func (s *standby) checkLeaseStopped(ctx context.Context, epoch uint64) error {
	if s.networkFilesystem == "" {
		return nil
	}
	before, err := s.readLease(epoch)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(s.LeaseTimeout):
	}
	after, err := s.readLease(epoch)
	if err == nil && after != before {
		return s.newSharingError()
	}
	return err
}

// readLease opens the file each time, because only an open makes the client revalidate its cache.
func (s *standby) readLease(epoch uint64) (int64, error) {
	file, err := s.FS.Open(s.files.epochPath(epoch))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	return info.Size, err
}
