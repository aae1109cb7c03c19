package stomp

import (
	"bufio"
	"strconv"
	"strings"
)

// version is a negotiated protocol version. Before CONNECT it is 1.0.
type version uint8

const (
	v10 version = iota
	v11
	v12
)

var versionNames = [...]string{v10: "1.0", v11: "1.1", v12: "1.2"}

// No text may end its header or its frame, whichever protocol it came from. Where a version has no
// escape for such a character, the nearest thing stands in.
var escapers = [...]*strings.Replacer{
	v10: strings.NewReplacer("\n", `\n`, "\r", `\r`, "\x00", "\uFFFD"),
	v11: strings.NewReplacer(`\`, `\\`, ":", `\c`, "\n", `\n`, "\x00", "\uFFFD"),
	v12: strings.NewReplacer(`\`, `\\`, ":", `\c`, "\n", `\n`, "\r", `\r`, "\x00", "\uFFFD"),
}

// encoder writes server frames. A write error sticks in out, and end returns it.
type encoder struct {
	out     *bufio.Writer
	version version
}

func (e encoder) begin(command string) {
	_, _ = e.out.WriteString(command)
	_ = e.out.WriteByte('\n')
}

func (e encoder) header(name, value string) {
	// A colon in a name needs an escape even in 1.0.
	_, _ = escapers[max(e.version, v11)].WriteString(e.out, name)
	_ = e.out.WriteByte(':')
	_, _ = escapers[e.version].WriteString(e.out, value)
	_ = e.out.WriteByte('\n')
}

// optional writes the header unless it is empty.
func (e encoder) optional(name, value string) {
	if value != "" {
		e.header(name, value)
	}
}

func (e encoder) number(name string, value int64) {
	line := append(append(e.out.AvailableBuffer(), name...), ':')
	_, _ = e.out.Write(append(strconv.AppendInt(line, value, 10), '\n'))
}

func (e encoder) end(body []byte) error {
	_ = e.out.WriteByte('\n')
	_, _ = e.out.Write(body)
	_, err := e.out.WriteString("\x00\n")
	return err
}
