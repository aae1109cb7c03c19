package admin

import (
	"fmt"
	"regexp"
	"strings"
)

// namePattern is a JMX object name that may have the wildcards * and ?.
type namePattern struct {
	matchesDomain bool
	properties    map[string]*regexp.Regexp
	// allowsOtherKeys is set by a "*" in place of a property.
	allowsOtherKeys bool
	hasWildcard     bool
}

// maxNameBytes bounds what is compiled. It leaves room for the longest destination name.
const maxNameBytes = 8 << 10

func parseNamePattern(text string) (namePattern, error) {
	if len(text) > maxNameBytes {
		return namePattern{}, fmt.Errorf("the object name is longer than %d bytes", maxNameBytes)
	}
	domain, properties, _ := strings.Cut(strings.ToValidUTF8(text, "\uFFFD"), ":")
	pattern := namePattern{
		matchesDomain: compileWildcards(domain).MatchString(jmxDomain),
		properties:    map[string]*regexp.Regexp{},
		hasWildcard:   strings.ContainsAny(text, "*?"),
	}
	for property := range strings.SplitSeq(properties, ",") {
		key, value, hasValue := strings.Cut(property, "=")
		switch {
		case property == "*":
			pattern.allowsOtherKeys = true
		case !hasValue:
			return namePattern{}, fmt.Errorf("the object name %q is not DOMAIN:KEY=VALUE[,KEY=VALUE]", text)
		default:
			pattern.properties[key] = compileWildcards(value)
		}
	}
	return pattern, nil
}

// compileWildcards requires text to be valid UTF-8.
func compileWildcards(text string) *regexp.Regexp {
	parts := strings.Split(text, "*")
	for i, part := range parts {
		literals := strings.Split(part, "?")
		for j, literal := range literals {
			literals[j] = regexp.QuoteMeta(literal)
		}
		parts[i] = strings.Join(literals, ".")
	}
	return regexp.MustCompile("(?s)^" + strings.Join(parts, ".*") + "$")
}

func (p namePattern) matchName(name objectName) bool {
	for key, expected := range p.properties {
		value, found := name[key]
		if !found || !expected.MatchString(value) {
			return false
		}
	}
	return p.matchesDomain && (p.allowsOtherKeys || len(name) == len(p.properties))
}
