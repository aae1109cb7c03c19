package xmlconf

import (
	"fmt"
	"slices"
	"strings"
)

// Reference returns a Markdown section for each element of the table that has settings to describe.
// Elements of one name with the same settings are described once.
func Reference[T any](table Rule[T]) string {
	r := reference{described: map[string]bool{}}
	for _, e := range table.entries() {
		r.section(e, nil)
	}
	return r.page.String()
}

type reference struct {
	page      strings.Builder
	described map[string]bool
}

func (r *reference) section(e *entry, parents []string) {
	if rows := e.rows(); rows != "" && !r.described[e.name+rows] {
		r.described[e.name+rows] = true
		fmt.Fprintf(&r.page, "\n### `%s`\n\n", e.title())
		if len(parents) > 0 {
			fmt.Fprintf(&r.page, "In `%s`.\n\n", strings.Join(parents, " > "))
		}
		fmt.Fprintf(&r.page, "| Setting | Outcome | Notes |\n|---|---|---|\n%s", rows)
	}
	for _, inner := range e.inner {
		r.section(inner, append(slices.Clip(parents), e.name))
	}
}

// rows describes the settings directly inside e. Neighbours with the same notes share a row.
func (e *entry) rows() string {
	var table strings.Builder
	var names []string
	for i, inner := range e.inner {
		if inner.doc == "" {
			continue
		}
		names = append(names, "`"+inner.title()+"`")
		if i+1 < len(e.inner) && e.inner[i+1].notes() == inner.notes() && e.inner[i+1].outcome == inner.outcome {
			continue
		}
		fmt.Fprintf(&table, "| %s | %s | %s |\n", strings.Join(names, ", "), inner.outcome, inner.notes())
		names = nil
	}
	return table.String()
}

func (e *entry) notes() string {
	switch {
	case e.outcome != Honoured:
		return strings.ToUpper(e.doc[:1]) + e.doc[1:] + "."
	case e.required:
		return e.doc + " Required."
	default:
		return e.doc
	}
}

func (e *entry) title() string {
	switch {
	case e.kind != elementKind:
		return e.name
	case e.key != "":
		return fmt.Sprintf(`<%s %s="%s">`, e.name, e.key, strings.Join(e.values, `" or "`))
	default:
		return "<" + e.name + ">"
	}
}
