package config

import (
	"errors"
	"strings"

	"github.com/mattn/go-shellwords"
)

// optionsVariable holds the JVM's arguments, which ActiveMQ's start script passes through a shell.
const optionsVariable = "ACTIVEMQ_OPTS"

// parseSystemProperties returns the -Dname=value arguments in options. The last of a name wins.
func parseSystemProperties(options string, getenv func(string) string) (map[string]string, error) {
	parser := shellwords.Parser{ParseEnv: true, Getenv: getenv}
	arguments, err := parser.Parse(options)
	if err != nil || parser.Position >= 0 { // options may hold a password, so it is not quoted.
		return nil, errors.New("is not a list of shell words: close each quote, and quote any of ;&|<>()")
	}
	properties := map[string]string{}
	for _, argument := range arguments {
		assignment, isProperty := strings.CutPrefix(argument, "-D")
		if isProperty {
			name, value, _ := strings.Cut(assignment, "=")
			properties[name] = value
		}
	}
	return properties, nil
}
