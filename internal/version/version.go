// Package version says which build of the project is running.
package version

import "runtime/debug"

// stamp is set by the Makefile, through the linker.
var stamp string

// String returns the stamp, or else the version that the Go tool recorded.
func String() string {
	if stamp != "" {
		return stamp
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
