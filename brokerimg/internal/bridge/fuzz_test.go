package bridge

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/golden"

	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

// A file is refused by name, or gives a bridge that has somewhere to put all that it takes.
func FuzzLoad(f *testing.F) {
	f.Add(string(golden.Get(f, "everything.xml")))
	f.Fuzz(func(t *testing.T, text string) {
		path := write(t, "bridge.xml", text)
		if hasFileAttribute(x.Open(path).Root) {
			t.Skip("would read files outside the test's directory")
		}
		c, err := Load(path, func(string) (string, bool) { return "from-env", true })
		if err != nil {
			assert.ErrorContains(t, err, "bridge.xml")
			return
		}
		assert.Assert(t, len(c.brokers) > 0)
		for _, b := range c.brokers {
			for _, s := range b.sources {
				assert.Assert(t, len(s.consumers) > 0 && s.prefetch > 0 && s.destination.Name != "")
				for _, consumer := range s.consumers {
					assert.Assert(t, consumer != nil && (c.rabbit != nil || !consumer.publishes()))
				}
			}
		}
	})
}

// hasFileAttribute inspects parsed elements, since a search of the text would miss a document in UTF-16.
func hasFileAttribute(element *x.Element) bool {
	namesFile := func(a x.Attribute) bool { return strings.HasSuffix(a.Name, "File") }
	return element != nil && (slices.ContainsFunc(element.Attributes, namesFile) || slices.ContainsFunc(element.Children, hasFileAttribute))
}

func TestFuzzGuardMatchesFileAttributes(t *testing.T) {
	missingPath := filepath.Join(t.TempDir(), "missing.pem")
	for _, name := range []string{"caFile", "certFile", "keyFile"} {
		t.Run(name, func(t *testing.T) {
			path := write(t, "bridge.xml", fmt.Sprintf(`<config><rabbitmq hostname="r" tls="true" %s=%q>
				<credentials><username>u</username><password>p</password></credentials></rabbitmq></config>`, name, missingPath))
			assert.Assert(t, hasFileAttribute(x.Open(path).Root))
			_, err := Load(path, noEnv)
			expected := "needs both certFile and keyFile"
			if name == "caFile" {
				expected = "open " + missingPath
			}
			assert.ErrorContains(t, err, expected, "the bridge must still know the attribute")
		})
	}
	assert.Assert(t, !hasFileAttribute(x.Open("testdata/everything.xml").Root), "the seed input would be skipped")
}
