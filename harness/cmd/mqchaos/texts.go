package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/spf13/pflag"

	"github.com/mqchaos/mqchaos/harness/drill"
)

// textFlags hold the user's free text. Replay has them too, since one with a password in it is not saved whole.
type textFlags struct {
	body, bodyFile, receiveExec string
	headers, ready              []string
}

func (f *textFlags) defineReady(s *pflag.FlagSet) {
	s.StringArrayVar(&f.ready, "ready", nil, "wait for `'SERVICE: COMMAND'` to succeed, before traffic and after each heal")
}

func (f *textFlags) defineService(s *pflag.FlagSet) {
	s.StringVar(&f.body, "body", "", "send this `TEMPLATE`, with {{id}} or {{uuid}} for each message's id")
	s.StringVar(&f.bodyFile, "body-file", "", "read that template from a `FILE`")
	s.StringArrayVar(&f.headers, "header", nil, "add the header `NAME=TEMPLATE`; may be repeated")
	s.StringVar(&f.receiveExec, "receive-exec", "", "in place of receiving, run `'SERVICE: COMMAND'` to list the stored ids, one a line")
}

// parse replaces only the parts of the plan that flags were given for.
func (f *textFlags) parse(p *drill.Plan) error {
	p.Body = cmp.Or(f.body, p.Body)
	problems := []error{
		inFlag("body-file", parseIfGiven(f.bodyFile, f.readBody, &p.Body)),
		inFlag("header", parseHeaders(f.headers, p)),
		inFlag("receive-exec", parseIfGiven(f.receiveExec, drill.ParseCommand, &p.ReceiveExec)),
	}
	if len(f.ready) > 0 {
		p.Ready = make([]drill.Command, len(f.ready))
	}
	for i, text := range f.ready {
		problems = append(problems, inFlag("ready", parseIfGiven(text, drill.ParseCommand, &p.Ready[i])))
	}
	return errors.Join(problems...)
}

func (f *textFlags) readBody(file string) (string, error) {
	if f.body != "" {
		return "", errors.New("give either it or --body")
	}
	text, err := os.ReadFile(file)
	if text = bytes.TrimPrefix(text, []byte("\ufeff")); len(text) == 0 {
		return "", cmp.Or(err, errors.New(file+" is empty"))
	}
	return string(text), err
}

// headerForm also takes curl's "Name: value".
var headerForm = regexp.MustCompile(`(?s)^([^=:]*)(?:=|: ?)(.*)$`)

func parseHeaders(headers []string, p *drill.Plan) error {
	if len(headers) > 0 {
		p.Headers = map[string]string{}
	}
	for _, header := range headers {
		match := headerForm.FindStringSubmatch(header)
		if match == nil {
			return errors.New("write NAME=TEMPLATE, as in order-id={{id}}")
		}
		if _, twice := p.Headers[match[1]]; twice {
			return fmt.Errorf("%q is given twice", match[1])
		}
		p.Headers[match[1]] = match[2]
	}
	return nil
}
