package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

// variables give placeholders their values.
type variables struct {
	env func(string) (string, bool)
	// launcher holds the system properties that ActiveMQ's start script defines.
	launcher map[string]string
	// sources are in the order of their beans.
	sources []*source
	// options holds the -D properties of optionsVariable, which is malformed if optionsError is set.
	options      map[string]string
	optionsError error
	// used holds the environment variables that have taken effect.
	used map[string]bool
	// readPaths are the configuration file and the property files that were loaded.
	readPaths []string
}

func newVariables(env func(string) (string, bool)) *variables {
	get := func(name string) string {
		value, _ := env(name)
		return value
	}
	home, base := get("ACTIVEMQ_HOME"), cmp.Or(get("ACTIVEMQ_BASE"), get("ACTIVEMQ_HOME"))
	conf := get("ACTIVEMQ_CONF")
	if conf == "" && base != "" {
		conf = filepath.Join(base, "conf")
	}
	v := &variables{env: env, used: map[string]bool{}, launcher: map[string]string{
		"activemq.home": cmp.Or(home, base, "."),
		"activemq.base": cmp.Or(base, "."),
		"activemq.conf": conf,
		"activemq.data": cmp.Or(get("ACTIVEMQ_DATA"), filepath.Join(base, "data")),
	}}
	v.options, v.optionsError = parseSystemProperties(get(optionsVariable), get)
	return v
}

// locateConfiguration returns the path of the configuration file, whose directory becomes
// ${activemq.conf} if the environment gave none. As in ActiveMQ, "xbean:name" is looked for in the
// working directory and then in that one.
func (v *variables) locateConfiguration(location string) string {
	location, xbean := strings.CutPrefix(location, "xbean:")
	path := trimFileScheme(location)
	if _, err := os.Stat(path); err != nil && xbean {
		path = v.locate(location)
	}
	v.launcher["activemq.conf"] = cmp.Or(v.launcher["activemq.conf"], filepath.Dir(path))
	v.readPaths = append(v.readPaths, path)
	return path
}

// locate returns the path of a Spring resource. ActiveMQ's class path is its conf directory.
func (v *variables) locate(resource string) string {
	if strings.HasPrefix(resource, "file:") || filepath.IsAbs(resource) {
		return trimFileScheme(resource)
	}
	return filepath.Join(v.launcher["activemq.conf"], strings.TrimPrefix(resource, "classpath:"))
}

func trimFileScheme(location string) string {
	if path, ok := strings.CutPrefix(location, "file:"); ok {
		return filepath.Clean(strings.TrimPrefix(path, "//"))
	}
	return location
}

// filePath parses an attribute that names a file or directory.
func filePath(text string) (string, error) {
	path, err := x.Name(text)
	return filepath.Clean(trimFileScheme(path)), err
}

func (v *variables) lookup(name string) (string, error) {
	system, inSystem := v.launcher[name]
	if !inSystem {
		system, inSystem = v.options[name]
	}
	if !inSystem {
		system, inSystem = v.env(name)
	}
	var missing []string
	for _, s := range v.sources {
		if value, ok := s.values[name]; ok && (!inSystem || !s.systemFirst) {
			return value, nil
		}
		if !s.optional {
			missing = append(missing, s.missing...)
		}
	}
	switch {
	case inSystem:
		v.used[name] = true
		return system, nil
	case len(missing) > 0: // the file may have held a value, so a default must not stand in
		return "", fmt.Errorf("not defined, and %s does not exist", missing[0])
	default:
		return "", fmt.Errorf("%w in a property file or the environment", x.ErrUndefined)
	}
}
