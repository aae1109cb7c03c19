package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"strconv"
	"strings"

	"github.com/mqchaos/mqchaos/harness/check"
)

type junitSuite struct {
	Name       string          `xml:"name,attr"`
	Tests      int             `xml:"tests,attr"`
	Failures   int             `xml:"failures,attr"`
	Errors     int             `xml:"errors,attr"`
	Seconds    string          `xml:"time,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// writeJUnit makes a test case of each stream, and of the run itself if it has
// more to say. Inconclusive is an error and not a skip, which CI would show as green.
func (r Run) writeJUnit(out io.Writer) error {
	suite := junitSuite{
		Name:       r.title(),
		Seconds:    strconv.FormatFloat(r.Duration.Seconds(), 'f', 3, 64),
		Properties: []junitProperty{{"seed", strconv.FormatUint(r.Seed, 10)}, {"command", r.commandLine()}},
	}
	for _, n := range r.Nodes {
		suite.Properties = append(suite.Properties, junitProperty{"image." + n.Name, n.ImageID})
	}
	for _, s := range r.Streams {
		suite.add(s.Stream, Run{Seed: r.Seed, Streams: []check.Result{s}})
	}
	if r.Error != "" || len(r.Streams) == 0 {
		r.Streams = nil
		suite.add("run", r)
	}
	if _, err := io.WriteString(out, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(out)
	encoder.Indent("", "  ")
	return encoder.Encode(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite})
}

func (s *junitSuite) add(name string, part Run) {
	part.Dir = "" // The folder may be read on another machine.
	c := junitCase{Name: name, Class: s.Name, Output: part.Text()}
	problem := &junitProblem{
		Type: string(part.Verdict()), Message: part.headline(),
		Text: strings.TrimSpace(part.doubt() + "\n" + joinLines(part.explanations())),
	}
	switch part.Verdict() {
	case check.Fail:
		c.Failure = problem
		s.Failures++
	case check.Inconclusive:
		c.Error = problem
		s.Errors++
	}
	s.Tests++
	s.Cases = append(s.Cases, c)
}

func (r Run) title() string { return cmp.Or(r.Name, "mqchaos") }
