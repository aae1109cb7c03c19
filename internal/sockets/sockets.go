// Package sockets lets a goroutine that must not block write for itself. Waking another to do it costs
// a lone request a quarter of its round trip.
package sockets

import (
	"net"
	"syscall"
)

// TryWrite writes as much of data as the kernel takes at once, and returns how much that was. The rest,
// and any error, is left to an ordinary Write. Under TLS it writes nothing. No Write may be under way.
func TryWrite(socket net.Conn, data []byte) (written int) {
	plain, ok := socket.(syscall.Conn)
	if !ok {
		return 0
	}
	raw, err := plain.SyscallConn()
	if err != nil {
		return 0
	}
	_ = raw.Write(func(fd uintptr) bool {
		written, _ = syscall.Write(int(fd), data)
		return true
	})
	return max(written, 0)
}
