// Package storefile tells the files of a message store from the logs,
// configuration and runtime files that a service writes beside them.
//
// It has no knowledge of any broker. Neither the name nor the content is enough
// alone: journals are often called *.log, and some are text.
package storefile

import (
	"bytes"
	"io"
	"regexp"
	"slices"
)

// A Class says what a file holds.
type Class int

// The classes, in ascending order of the evidence that they give of a store.
const (
	// Auxiliary is a log, or a configuration, cache or runtime file.
	Auxiliary Class = iota
	// Text is any other text file, an empty file or a directory.
	Text
	// Binary is any other file.
	Binary
)

// MessageMarker is the name of a property that every message of the harness has.
const MessageMarker = "mqchaosId"

const sampleSize = 64 << 10

var (
	runtimePath = regexp.MustCompile(`^/(dev|proc|sys|run|var/(run|lock|cache))(/|$)|/(hsperfdata_[^/]*|__pycache__|\.cache)(/|$)|\.(pid|sock)$|\.log[^/]*\.gz$`)
	configPath  = regexp.MustCompile(`/(etc|conf|config|conf\.d|certs|secrets|ssl|tls)(/|$)`)
	logPath     = regexp.MustCompile(`/logs?(/|$)|[._](log|out|err)([.-][^/]*)?$`)
	timestamp   = regexp.MustCompile(`(?m)^.{0,40}\d\d:\d\d:\d\d`)
)

// IsRuntimePath reports whether path is auxiliary whatever its content, as a cache or a PID file is.
func IsRuntimePath(path string) bool { return runtimePath.MatchString(path) }

// Classify classifies the file with the given absolute path in its container,
// from the start of its content. A directory has no content.
func Classify(path string, content io.Reader) (Class, error) {
	if IsRuntimePath(path) {
		return Auxiliary, nil
	}
	sample, err := io.ReadAll(io.LimitReader(content, sampleSize))
	if err != nil {
		return Auxiliary, err
	}
	hasMessages := bytes.Contains(sample, []byte(MessageMarker))
	switch {
	case configPath.MatchString(path) && !hasMessages:
		return Auxiliary, nil
	case slices.ContainsFunc(sample, func(b byte) bool { return b < '\a' }):
		return Binary, nil
	}
	// A log has at least two of three traits: its name, its timestamps, and no messages.
	hasLogName := logPath.MatchString(path)
	hasTimestamps := 3*len(timestamp.FindAllIndex(sample, -1)) > bytes.Count(sample, []byte("\n")) // On over a third of the lines.
	if hasLogName && hasTimestamps || (hasLogName || hasTimestamps) && !hasMessages {
		return Auxiliary, nil
	}
	return Text, nil
}
