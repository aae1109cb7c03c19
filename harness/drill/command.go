package drill

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/mattn/go-shellwords"
)

// A Command runs in a service's container, with no shell.
type Command struct {
	Service string   `json:"service"`
	Args    []string `json:"args"`
}

var commandForm = regexp.MustCompile(`(?s)^\s*(\w[\w.-]*)\s*:(.*)$`)

// ParseCommand reads "SERVICE: COMMAND". Quotes and backslashes group the
// command's words as in a shell, but nothing is expanded.
func ParseCommand(text string) (Command, error) {
	match := commandForm.FindStringSubmatch(text)
	if match == nil || strings.TrimSpace(match[2]) == "" {
		return Command{}, errors.New("write 'SERVICE: COMMAND', as in 'redis: redis-cli smembers orders'")
	}
	var parser shellwords.Parser
	args, err := parser.Parse(match[2])
	switch {
	case err != nil:
		return Command{}, errors.New("the command has an open quote, or a bracket outside quotes")
	case parser.Position >= 0:
		return Command{}, fmt.Errorf(`the command runs with no shell, so quote any | ; & < or >, or write '%s: sh -c "..."'`, match[1])
	}
	return Command{match[1], args}, nil
}

var plainWord = regexp.MustCompile(`^[\w./:=,@+-]+$`)

func (c Command) String() string {
	var text strings.Builder
	text.WriteString(c.Service + ":")
	for _, arg := range c.Args {
		if !plainWord.MatchString(arg) {
			arg = fmt.Sprintf("%q", arg)
		}
		text.WriteString(" " + arg)
	}
	return text.String()
}
