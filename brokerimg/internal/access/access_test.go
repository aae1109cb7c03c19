package access

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

func TestAuthenticate(t *testing.T) {
	logins := &Logins{Users: []User{{Identity{Name: "app"}, "secret"}, {Identity{Name: "ops"}, "other"}}}
	for _, wrong := range [][2]string{{"app", "other"}, {"app", ""}, {"nobody", "secret"}, {"", ""}} {
		_, err := logins.Authenticate(wrong[0], wrong[1])
		assert.Error(t, err, "User name ["+wrong[0]+"] or password is invalid.")
	}
	logins.Anonymous = &Identity{Name: "guest"}
	for name, password := range map[string]string{"app": "secret", "": ""} {
		_, err := logins.Authenticate(name, password)
		assert.NilError(t, err)
	}
	_, err := logins.Authenticate("app", "wrong")
	assert.ErrorContains(t, err, "invalid")
}

func TestAPatternNeedsRightsOnAllThatItMatches(t *testing.T) {
	for _, c := range []struct {
		granted, asked string
		want           bool
	}{
		{"a.>", "a.>", true}, {"a.>", "a.*.b", true}, {">", "a.>", true}, {"a.*", "a.*", true},
		{"a.*", "a.>", false}, {"a.*.>", "a.>", false}, {"a.b", "a.*", false}, {"a.>", ">", false}, {"a.>", "*.b", false},
		{"a.*.c", "a.>.c", false},
	} {
		rules := &Rules{Entries: []Entry{{message.NewQueue(c.granted), Grants{Read: {"g"}}}}}
		who := Identity{Groups: []string{"g"}}
		assert.Check(t, rules.Allow(who, Read, message.NewQueue(c.asked)) == c.want, "%s granted, %s asked", c.granted, c.asked)
		assert.Check(t, !rules.Allow(who, Write, message.NewQueue(c.asked)))
	}
}
