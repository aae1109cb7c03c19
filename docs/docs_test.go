// Package docs holds the manual, and the tests that keep it true.
package docs

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

var (
	root = os.DirFS("..")

	codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	codeSpan  = regexp.MustCompile("`[^`]*`")
	link      = regexp.MustCompile(`(?:\]\(|src=")([^)"]+)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug = regexp.MustCompile(`[^\pL\pN _-]`)
	indent    = regexp.MustCompile(`(?m)^[ \t]+`)
)

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(root, name)
	assert.NilError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func pages(t *testing.T) []string {
	t.Helper()
	names, err := fs.Glob(root, "docs/*.md")
	assert.NilError(t, err)
	assert.Assert(t, len(names) > 0)
	return append(names, "README.md", "CHANGELOG.md")
}

// anchors are those that GitHub gives the page's headings.
func anchors(page string) (slugs []string) {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		slugs = append(slugs, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return slugs
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		prose := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(read(t, page), ""), "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := fs.Stat(root, target); err != nil {
				t.Errorf("%s links to %s: %v", page, match[1], err)
			} else if anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s links to %s, and that page has no such heading", page, match[1])
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	_, contents, _ := strings.Cut(read(t, "README.md"), "## Documentation")
	for _, page := range pages(t) {
		assert.Check(t, page == "README.md" || strings.Contains(contents, "("+page+")"), page)
	}
}

// testCode is the text of every test, without indentation.
func testCode(t *testing.T) string {
	t.Helper()
	var code strings.Builder
	assert.NilError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (name == "artifacts" || name == ".git") {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() && strings.HasSuffix(name, "_test.go") {
			code.WriteString("\n" + read(t, name))
		}
		return err
	}))
	return indent.ReplaceAllString(code.String(), "")
}

// A snippet is copied from a test or an example, so it is compiled and run with that.
func TestGoSnippetsAreTheCodeOfTests(t *testing.T) {
	code := testCode(t)
	for _, page := range pages(t) {
		for _, block := range codeBlock.FindAllStringSubmatch(read(t, page), -1) {
			if block[1] == "go" && !strings.Contains(code, "\n"+indent.ReplaceAllString(block[2], "")) {
				t.Errorf("no test has these lines of %s:\n%s", page, block[2])
			}
		}
	}
}

func TestNamedTestsExist(t *testing.T) {
	code, name := testCode(t), regexp.MustCompile(`\bTest[A-Z]\w+`)
	for _, page := range pages(t) {
		for _, test := range name.FindAllString(read(t, page), -1) {
			assert.Check(t, strings.Contains(code, "\nfunc "+test), "%s names %s", page, test)
		}
	}
}

func TestTheFirstScenarioShowsItsComposeFile(t *testing.T) {
	assert.Assert(t, strings.Contains(read(t, "docs/harness.md"), read(t, "docs/example/compose.yaml")))
}
