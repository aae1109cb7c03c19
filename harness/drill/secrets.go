package drill

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mqchaos/mqchaos/harness/internal/evidence"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
)

// secrets are the passwords in the URLs, the Compose files, the commands and the headers.
func (d *drill) secrets() *evidence.Secrets {
	passwords := stack.Passwords(d.project, append(slices.Clone(d.stack.Ready), stack.Command(d.ReceiveExec)))
	for _, e := range d.ends() {
		if e.password != hidden {
			passwords = append(passwords, e.password)
		}
	}
	for name, value := range d.Headers {
		if strings.EqualFold(name, "authorization") {
			name = "auth"
		}
		if !strings.Contains(value, "id}}") { // An idempotency key is no secret.
			passwords = append(passwords, evidence.PasswordsInEnv([]string{name + "=" + value})...)
		}
	}
	return new(evidence.Secrets).With(passwords...)
}

// public returns the plan as it may be shown and saved.
func (d *drill) public() Plan {
	redact := d.secrets().Redact
	return d.withTexts(func(_, text string) string { return redact(text) })
}

// redact keeps an error from quoting a password, as a container's log may.
func (d *drill) redact(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(d.secrets().Redact(err.Error()))
}

// refuseMasked stops a saved plan from being played with its masks for passwords.
func (p Plan) refuseMasked() error {
	var flags []string
	p.withTexts(func(flag, text string) string {
		if strings.Contains(text, evidence.Mask) {
			flags = union(flags, []string{flag})
		}
		return text
	})
	if len(flags) > 0 {
		return fmt.Errorf("a password was left out of the saved plan; give %s again", list(flags))
	}
	return nil
}

// withTexts changes each piece of the user's free text, which it names by its flag.
func (p Plan) withTexts(change func(flag, text string) string) Plan {
	changeArgs := func(flag string, c *Command) {
		c.Args = slices.Clone(c.Args)
		for i, arg := range c.Args {
			c.Args[i] = change(flag, arg)
		}
	}
	p.Body, p.Headers, p.Ready = change("--body", p.Body), maps.Clone(p.Headers), slices.Clone(p.Ready)
	for name, value := range p.Headers {
		p.Headers[name] = change("--header", value)
	}
	for i := range p.Ready {
		changeArgs("--ready", &p.Ready[i])
	}
	changeArgs("--receive-exec", &p.ReceiveExec)
	return p
}
