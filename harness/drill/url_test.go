package drill

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"pgregory.net/rapid"

	"github.com/mqchaos/mqchaos/harness/client"
)

func TestURLsAreShownInFull(t *testing.T) {
	for text, want := range map[string]string{
		"stomp://a,b:1/queue/orders":                           "stomp://a:61613,b:1/queue/orders",
		"AMQP://app@a/topic/x.y":                               "amqp://app@a:5672/topic/x.y",
		"stomp+ssl://app:p@ss/w:rd@a/queue/q?server-name=mq":   "stomp+ssl://app:***@a:61614/queue/q?server-name=mq",
		"amqp091+ssl://r/queue/a%40b%3F?vhost=/x&exchange=a.b": "amqp091+ssl://r:5671/queue/a%40b%3F?exchange=a.b&vhost=%2Fx",
	} {
		u, err := ParseURL(text)
		assert.NilError(t, err)
		assert.Equal(t, u.String(), want)
		again, err := ParseURL(want)
		assert.NilError(t, err)
		assert.Equal(t, again.String(), want)
	}
}

func TestURLCarriesLoginAndRabbitOptions(t *testing.T) {
	u, err := ParseURL("amqp091://a%20b:p@ss%25@r/queue/q?vhost=v&exchange=e&routing-key=k&queue-type=quorum")
	assert.NilError(t, err)
	assert.Equal(t, u.user+" "+u.password, "a b p@ss%")
	assert.Equal(t, u.client(nil), client.Protocol(client.AMQP091{VirtualHost: "v", Exchange: "e", RoutingKey: "k", QueueType: "quorum"}))
}

func TestBadURLsNameTheMistake(t *testing.T) {
	for text, want := range map[string]string{
		"broker:61613":                        "has the form",
		"stom://a/queue/q":                    "did you mean stomp?",
		"stomp://a:0/queue/q":                 "from 1 to 65535",
		"stomp://a,/queue/q":                  "host 2 must be",
		"stomp://a,a/queue/q":                 "listed twice",
		"stomp://a/orders":                    "/queue/NAME",
		"stomp://a/queue/q?vhost=v":           "does not apply to stomp://",
		"amqp091://a/topic/t":                 "has no topics",
		"amqp091://a/queue/q?routing-key=k":   "needs an exchange",
		"amqp091://a/queue/q?queue-type=lazy": "classic, quorum",
		"amqp091://a/queue/q?vhots=v":         "did you mean vhost?",
	} {
		_, err := ParseURL(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestNoPasswordIsEverShown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		noise := rapid.StringMatching(`[@:/?#%,&=a1 ]{0,4}`)
		password := noise.Draw(t, "before") + "SECRET" + noise.Draw(t, "after")
		scheme := rapid.SampledFrom([]string{"stomp://", "nope://", "stomp:/", ""}).Draw(t, "scheme")
		tail := rapid.SampledFrom([]string{"@a/queue/q", "@a:x/queue/q", "@a", "@a/queue/q?x=y"}).Draw(t, "tail")
		u, err := ParseURL(scheme + "app:" + password + tail)
		saved, _ := json.Marshal(Plan{Send: u})
		shown := fmt.Sprintf("%v %+v %s", err, Plan{Send: u}, saved)
		assert.Assert(t, !strings.Contains(strings.ToUpper(shown), "SECRET"), shown)
	})
}

func TestCommandsAreSplitAndNeverExpanded(t *testing.T) {
	command, err := ParseCommand("db: psql -Atc 'select id; -- a|b' $HOME \"$(id)\" '`id`' * ''")
	assert.NilError(t, err)
	assert.DeepEqual(t, command, Command{"db", []string{"psql", "-Atc", "select id; -- a|b", "$HOME", "$(id)", "`id`", "*", ""}})
	for text, want := range map[string]string{"ls": "SERVICE: COMMAND", "db: ": "SERVICE: COMMAND", "db: a | b": "no shell", "db: 'a": "open quote"} {
		_, err := ParseCommand(text)
		assert.ErrorContains(t, err, want, text)
	}
}
