package sockets

import (
	"io"
	"net"
	"testing"

	"gotest.tools/v3/assert"
)

func TestTryWriteStopsWhereThePeerDoesNotRead(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NilError(t, err)
	defer listener.Close()
	socket, err := net.Dial("tcp", listener.Addr().String())
	assert.NilError(t, err)
	peer, err := listener.Accept()
	assert.NilError(t, err)
	defer peer.Close()

	total, piece := 0, make([]byte, 100_000)
	for written := 1; written > 0; total += written {
		written = TryWrite(socket, piece)
	}
	assert.NilError(t, socket.Close())
	assert.Equal(t, TryWrite(socket, piece), 0)

	received, err := io.Copy(io.Discard, peer)
	assert.NilError(t, err)
	assert.Assert(t, total > 0)
	assert.Equal(t, int(received), total)
}
