package drill

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// unknown refuses a name, and offers the one that was probably meant.
func unknown[Name ~string](what string, name Name, known []Name) error {
	distance := func(other Name) int { return levenshtein.ComputeDistance(string(name), string(other)) }
	guess := ""
	if len(known) > 0 {
		nearest := slices.MinFunc(known, func(a, b Name) int { return cmp.Compare(distance(a), distance(b)) })
		if distance(nearest) <= min(2, len(name)/2) {
			guess = fmt.Sprintf(" (did you mean %s?)", nearest)
		}
	}
	return fmt.Errorf("no %s is called %q%s; the choices are %s", what, name, guess, list(known))
}

func list[Name ~string](names []Name) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return strings.Join(texts, ", ")
}

// union keeps the first of each name.
func union(lists ...[]string) (names []string) {
	for _, name := range slices.Concat(lists...) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
