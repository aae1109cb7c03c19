// Package config reads ActiveMQ Classic's activemq.xml.
//
// A setting is honoured, or ignored and listed, or refused; one that bears on security, durability or
// routing is never ignored. The table that begins in table.go decides which, and also writes
// docs/configuration.md. To support another element, give it a file with its rule, name that rule
// where the element belongs, and run the tests with -update.
package config

import (
	"fmt"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/network"
	"github.com/mqchaos/mqchaos/brokerimg/internal/scheduler/redis"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
	"github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

// Config is all that a configuration says. Relative paths start at the working directory.
type Config struct {
	Broker   broker.Options
	StoreDir string
	// Persistent is false for a broker whose messages need not outlive it.
	Persistent bool
	// FailIfLocked makes a broker exit rather than stand by.
	FailIfLocked bool
	// DeleteAllMessages empties the store at start.
	DeleteAllMessages bool
	Connectors        []Connector
	Network           []network.Connector
	// Redis is set if scheduled jobs are also kept there.
	Redis *redis.Options
	// WebLogins is nil if the admin port requires no login.
	WebLogins *access.Logins
	Findings  xmlconf.Findings
}

// Finding is what became of one setting.
type Finding = xmlconf.Finding

// Default returns the configuration of a broker that was given no file.
func Default() *Config {
	return &Config{
		Broker:     broker.DefaultOptions(),
		StoreDir:   "data",
		Persistent: true,
		Connectors: []Connector{
			{Name: "openwire", Address: "127.0.0.1:61616", Protocol: Auto, Limits: transport.DefaultLimits()},
			{Name: "stomp", Address: "127.0.0.1:61613", Protocol: STOMP, Limits: transport.DefaultLimits()},
			{Name: "amqp", Address: "127.0.0.1:5672", Protocol: AMQP, Limits: transport.DefaultLimits()},
		},
	}
}

// Load reads a file, whose path may begin "xbean:" or "xbean:file:". Env looks up environment
// variables. The error holds every refusal, one to a line; the Config is never nil, but with an error
// it holds only Findings.
func Load(path string, env func(string) (string, bool)) (*Config, error) {
	return readFile(path, newVariables(env)).finish()
}

func readFile(path string, variables *variables) *draft {
	path = variables.locateConfiguration(path)
	document := xmlconf.Open(path)
	document.Lookup = variables.lookup
	document.Inert = []string{"id"}

	d := &draft{path: path, Broker: broker.DefaultOptions(), Persistent: true, dataDirectory: "activemq-data", variables: variables}
	xmlconf.Read(document, table, d)
	d.Findings = document.Findings()
	if variables.optionsError != nil {
		d.Findings.Add(optionsVariable, variables.optionsError)
	}
	return d
}

func (d *draft) finish() (*Config, error) {
	if err := d.Findings.Err(); err != nil {
		return &Config{Findings: d.Findings}, err
	}
	return &d.Config, nil
}

// Ignored lists the ignored settings on one line, for the log. It is empty if there are none.
func (c *Config) Ignored() string {
	var settings []string
	for _, f := range c.Findings.With(xmlconf.Ignored) {
		setting := f.Setting + ": " + f.Reason
		if f.Line > 0 {
			setting = fmt.Sprintf("line %d %s", f.Line, setting)
		}
		settings = append(settings, setting)
	}
	return strings.Join(settings, "; ")
}
