//go:build ignore

// This program writes empty.ext4.gz, the filesystem that every disk starts from:
// each block that is not all zeros, after its big-endian 64-bit offset.
// It needs mke2fs.
package main

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"

	"github.com/mqchaos/mqchaos/harness/internal/agent/wire"
)

const (
	blockSize = 4096
	// Named in full, so that a newer mke2fs adds none that an older kernel lacks.
	features = "none,has_journal,extent,huge_file,flex_bg,metadata_csum,dir_nlink,extra_isize,sparse_super,large_file,filetype,dir_index,ext_attr"
)

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	image, err := os.CreateTemp("", "ext4")
	if err != nil {
		return err
	}
	defer os.Remove(image.Name())
	// No blocks are kept for root, so that a full disk is full for everyone.
	mkfs := exec.Command("mke2fs", "-q", "-t", "ext4", "-b", fmt.Sprint(blockSize), "-I", "256", "-m", "0",
		"-O", features, "-E", "root_owner=0:0", image.Name(), fmt.Sprint(wire.DiskSize/blockSize))
	if output, err := mkfs.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	block, zeros := make([]byte, blockSize), make([]byte, blockSize)
	for offset := uint64(0); offset < wire.DiskSize && err == nil; offset += blockSize {
		if _, err = io.ReadFull(image, block); err == nil && !bytes.Equal(block, zeros) {
			_, err = zip.Write(append(binary.BigEndian.AppendUint64(nil, offset), block...))
		}
	}
	if err := errors.Join(err, zip.Close()); err != nil {
		return err
	}
	return os.WriteFile("empty.ext4.gz", packed.Bytes(), 0o666)
}
