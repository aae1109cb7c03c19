// Package loopdisk makes an ext4 disk on a loop device, and breaks it.
//
// Shutting down, freezing or filling a filesystem would be a disaster on any
// other disk. So each such operation works on a descriptor that has passed the
// guard: the kernel says that it is on this disk's loop device, and that the
// device is backed by this disk's file.
//
// The device clears itself once nobody has it open or mounted, so it cannot
// outlive the containers of its run.
package loopdisk

//go:generate go run template_gen.go
