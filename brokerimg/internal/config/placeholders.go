package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"

	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

// source is one of Spring's placeholder configurers.
type source struct {
	variables   *variables
	encoding    encoding.Encoding
	systemFirst bool // the environment wins over values
	optional    bool // files may be missing
	// localOverride makes inline win over files.
	localOverride bool
	inline        map[string]string
	values        map[string]string
	missing       []string
}

const springPlaceholders = "org.springframework.beans.factory.config.PropertyPlaceholderConfigurer"

var placeholderRules = x.All(
	x.Child("bean", "Reads property files, which win over the environment.", openSource(false), addSource, sourceProperties).
		Where("class", springPlaceholders).Repeated(),
	x.Child("bean", "The same, with the same properties, but the environment wins.", openSource(true), addSource, sourceProperties).
		Where("class", "org.springframework.context.support.PropertySourcesPlaceholderConfigurer").Repeated(),
	x.Child("property-placeholder", "The same, but the environment wins.", openSource(true), addSource,
		x.Attr("file-encoding", encodingDoc, (*source).setEncoding),
		x.Attr("ignore-resource-not-found", optionalDoc, (*source).setOptional),
		x.Attr("local-override", overrideDoc, (*source).setLocalOverride),
		x.Attr("system-properties-mode", modeDoc, (*source).setMode),
		x.Attr("location", locationDoc, (*source).load),
		x.Ignore[source](alwaysResolved, "ignore-unresolvable"),
	).Repeated(),
)

const (
	encodingDoc    = "Default ISO-8859-1, as in Java; a byte order mark wins."
	optionalDoc    = "With `true`, a placeholder's default applies although a file is missing."
	modeDoc        = "`FALLBACK` or `OVERRIDE`: whether the environment loses or wins."
	overrideDoc    = "With `true`, values given in place win over files; where the environment would win, it loses."
	locationDoc    = "Property files; a later one wins. `classpath:` and bare names are in `${activemq.conf}`."
	alwaysResolved = "a placeholder with no value is always refused"
)

var sourceProperties = x.All(
	property("fileEncoding", encodingDoc, (*source).setEncoding),
	property("ignoreResourceNotFound", optionalDoc, (*source).setOptional),
	property("localOverride", overrideDoc, (*source).setLocalOverride),
	property("systemPropertiesModeName", modeDoc, (*source).setMode),
	x.Mark("property", "Values given in place, as `<props>` of `<prop key>`. Files win over them.", func(*source) {},
		x.Group("props", x.Child("prop", "", func(*source) *x.Attribute { return new(x.Attribute) }, addValue,
			x.Field("key", "", x.Name, func(p *x.Attribute, key string) { p.Name = key }).Required(),
			x.Content(func(p *x.Attribute, value string) error { p.Value = value; return nil }),
		).Repeated()),
	).Where("name", "properties"),
	property("location", locationDoc, (*source).load),
	property("locations", locationDoc, (*source).load),
	property("searchSystemEnvironment", "Only `true`.", func(_ *source, text string) error {
		if on, _ := x.Bool(text); !on {
			return errors.New("the environment is always searched")
		}
		return nil
	}),
	x.Ignore[source](alwaysResolved, "<property>").Where("name", "ignoreUnresolvablePlaceholders"),
	x.Ignore[source](jvmPlumbing, "name lazy-init"),
)

// property honours a Spring bean's property, given as an attribute, a <value> or a <list> of them.
func property[T any](name, doc string, set func(*T, string) error) x.Rule[T] {
	value := x.Group("value", x.Content(set)).Repeated()
	return x.Mark("property", doc, func(*T) {}, x.Attr("value", "", set), value, x.Group("list", value), x.Group("array", value)).
		Where("name", name)
}

func openSource(systemFirst bool) func(*draft) *source {
	return func(d *draft) *source {
		return &source{variables: d.variables, encoding: charmap.ISO8859_1, systemFirst: systemFirst, inline: map[string]string{}, values: map[string]string{}}
	}
}

func addSource(d *draft, s *source, _ *x.Element) error {
	if s.localOverride {
		maps.Copy(s.values, s.inline)
	}
	d.variables.sources = append(d.variables.sources, s)
	return nil
}

func addValue(s *source, p *x.Attribute, _ *x.Element) error {
	s.values[p.Name], s.inline[p.Name] = p.Value, p.Value
	return nil
}

func (s *source) setEncoding(name string) error {
	named, err := htmlindex.Get(name)
	if err != nil {
		return fmt.Errorf("unknown encoding %.40q", name)
	}
	s.encoding = named
	return nil
}

func (s *source) setOptional(text string) (err error) {
	s.optional, err = x.Bool(text)
	return err
}

func (s *source) setLocalOverride(text string) (err error) {
	s.localOverride, err = x.Bool(text)
	s.systemFirst = s.systemFirst && !s.localOverride
	return err
}

func (s *source) setMode(mode string) error {
	switch strings.TrimPrefix(strings.TrimSpace(mode), "SYSTEM_PROPERTIES_MODE_") {
	case "FALLBACK":
		s.systemFirst = false
	case "OVERRIDE", "ENVIRONMENT":
		s.systemFirst = true
	default:
		return errors.New("only the modes FALLBACK and OVERRIDE are supported")
	}
	return nil
}

// load reads a comma-separated list of files. One that is missing does not stop the start, because
// the stock configuration names credentials.properties and uses nothing from it.
func (s *source) load(resources string) error {
	var outcome error
	for resource := range strings.SplitSeq(resources, ",") {
		path := s.variables.locate(strings.TrimSpace(resource))
		text, err := x.ReadText(path, s.encoding)
		if errors.Is(err, fs.ErrNotExist) {
			s.missing = append(s.missing, path)
			outcome = x.Skip(path + " does not exist")
			continue
		}
		if err != nil {
			return err
		}
		loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
		loaded, err := loader.LoadBytes(text)
		if err != nil { // its text may quote a password
			return fmt.Errorf(`%s is not a valid property file: look for a \ that should be \\`, path)
		}
		maps.Copy(s.values, loaded.Map())
		s.variables.replaceStockCredentials(s.values)
		s.variables.readPaths = append(s.variables.readPaths, path)
	}
	return outcome
}
