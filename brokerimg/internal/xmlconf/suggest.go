package xmlconf

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// unmatched explains an element that no rule inside parent matches.
func (d *Document) unmatched(parent *entry, e *Element) (setting string, err error) {
	sameName := parent.find(elementKind, e.Name)
	if sameName == nil {
		return "<" + e.Name + ">", d.unknown(parent, elementKind, e.Name)
	}
	var keys []string
	for _, inner := range parent.inner {
		if inner.name == e.Name {
			keys = append(keys, inner.values...)
		}
	}
	value, _ := e.Attribute(sameName.key)
	return sameName.label(e), Unknown(value, keys)
}

// unknown explains a name that parent lacks: it is of the wrong kind, misspelt or misplaced.
func (d *Document) unknown(parent *entry, k kind, name string) error {
	switch {
	case parent.find(attributeKind, name) != nil:
		return fmt.Errorf("must be an attribute of <%s>", parent.name)
	case parent.find(elementKind, name) != nil:
		return fmt.Errorf("must be an element inside <%s>", parent.name)
	}
	var names []string
	for _, inner := range parent.inner {
		if inner.kind == k {
			names = append(names, inner.name)
		}
	}
	if home := d.table.homeOf(k, name); home != d.table && home != nil && nearest(name, names) == "" {
		return fmt.Errorf("does not belong here; it is a setting of %s", home.title())
	}
	return Unknown(name, names)
}

// homeOf returns an entry that has the named setting.
func (e *entry) homeOf(k kind, name string) *entry {
	if e.find(k, name) != nil {
		return e
	}
	for _, inner := range e.inner {
		if home := inner.homeOf(k, name); home != nil {
			return home
		}
	}
	return nil
}

// Unknown is the error for a name that is not among those known. It suggests one that is close.
func Unknown(name string, known []string) error {
	if suggestion := nearest(name, known); suggestion != "" {
		return fmt.Errorf("unknown; did you mean %s?", suggestion)
	}
	return errors.New("unknown or not supported")
}

func nearest(name string, known []string) string {
	const longestName = 200
	if len(name) > longestName {
		return ""
	}
	best, bound := "", 2+len(name)/6
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); distance <= bound && distance < len(name) {
			best, bound = candidate, distance-1
		}
	}
	return best
}
