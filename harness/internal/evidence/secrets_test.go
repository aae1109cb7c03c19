package evidence

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestPasswordsAreFoundWhereComposeFilesPutThem(t *testing.T) {
	for _, pair := range []string{
		"RABBITMQ_DEFAULT_PASS=hunter 2", "ACTIVEMQ_CONNECTION_PASSWORD=hunter 2", "MYSQL_PWD=hunter 2", "api_key=hunter 2",
		"RABBITMQ_ERLANG_COOKIE=hunter 2", "REDISCLI_AUTH=hunter 2", "TLS_KEY=-----BEGIN\nhunter 2\n-----END",
		"BROKER=amqp://app:hunter%202@rabbit:5672/", "PEERS=tcp://a:x1y2z3@one:1,tcp://b:hunter%202@two:2",
		`JAVA_OPTS=-Xmx1g -Djavax.net.ssl.keyStorePassword="hunter 2" -Da=b`, "REDIS_ARGS=--appendonly --requirepass 'hunter 2'",
		`CONFIG={"user": "app", "password": "hunter 2"}`,
	} {
		secrets := new(Secrets).With(PasswordsInEnv([]string{pair})...)
		assert.Check(t, secrets.Redact("app logs in with hunter 2.") == "app logs in with [redacted].", pair)
	}
	inQuery := new(Secrets).With(PasswordsInEnv([]string{"DB=jdbc:postgresql://db/app?password=hunter2&ssl=require"})...)
	assert.Equal(t, inQuery.Redact("hunter2 require"), "[redacted] require")
	inCommand := new(Secrets).With(PasswordsInCommand([]string{"redis-server", "--requirepass", "hunter 2", "--port", "6379"})...)
	assert.Equal(t, inCommand.Redact("hunter 2 on 6379"), "[redacted] on 6379")
}

func TestOrdinarySettingsAreNoPasswords(t *testing.T) {
	assert.DeepEqual(t, PasswordsInEnv([]string{
		"PWD=/src", "OLDPWD=/", "ALLOW_EMPTY_PASSWORD=yes", "DB_PASSWORD_FILE=/run/secrets/db", "DB_PASSWORD=",
		"BROKER_NAME=broker-a", "PEER=tcp://broker-b:61616", "KEYBOARD=us",
	}), []string(nil))
}

func TestEverySpellingIsMasked(t *testing.T) {
	secrets := new(Secrets).With(`p@ss "w<rd`, "p@ss", "ab")
	for text, want := range map[string]string{
		`p@ss "w<rd`:                 Mask,
		`p@ss \"w<rd`:                Mask,
		`p@ss \"w\u003crd`:           Mask,
		`p%40ss+%22w%3Crd`:           Mask,
		`cEBzcyAidzxyZA==`:           Mask + "==",
		"ab about a crab":            Mask + " about a crab",
		"stomp://u:un@known@host:1/": "stomp://u:" + Mask + "@host:1/",
		"redis://:unknown@host":      "redis://:" + Mask + "@host",
		"tcp://host:61616 me@home":   "tcp://host:61616 me@home",
	} {
		assert.Equal(t, secrets.Redact(text), want)
	}
}

func TestLogsKeepTheirStampsAndLoseTheirPasswords(t *testing.T) {
	const stamp = "2027-01-02T09:53:40.895501758Z "
	var saved strings.Builder
	log := stamp + "hun" + stamp + "ter2 in 2027\nhunter2 with no stamp"
	assert.NilError(t, redactLog(&saved, strings.NewReader(log), new(Secrets).With("hunter2", "2027")))
	assert.Equal(t, saved.String(), stamp+"[redacted] in [redacted]\n[redacted] with no stamp")
}
