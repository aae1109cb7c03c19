package stomp_test

import (
	"strings"
	"testing"

	"github.com/go-stomp/stomp/v3/frame"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
)

// CONNECTED echoes the client id as the session, which shows how any CONNECT header, such as passcode, is decoded.
func TestConnectHeadersAreDecodedAsByActiveMQ(t *testing.T) {
	b := servertest.Start(t)
	for sent, expected := range map[string]string{
		`a\\b`: `a\b`, `a\cb`: "a:b",
		`c\rd`: `c\rd`, `e\xf`: `e\xf`, `g\`: `g\`, `h:i`: "h:i",
	} {
		c := b.Dial()
		c.WriteRaw("CONNECT\naccept-version:1.2\nclient-id:" + sent + "\n\n\x00")
		assertHeaders(t, c.Read(), frame.Session, expected)
	}
}

// stomp-php searches the header for a product's name, in any case.
func TestServerHeaderSelectsActiveMQDialect(t *testing.T) {
	c := servertest.Start(t).Dial()
	c.WriteRaw("CONNECT\naccept-version:1.2\n\n\x00")
	server := strings.ToLower(c.Read().Header.Get(frame.Server))
	assert.Assert(t, strings.HasPrefix(server, "mqbroker") && strings.Contains(server, "activemq"), server)
	assert.Assert(t, !strings.Contains(server, "artemis"), server)
}
