package evidence

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/types"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/fs"

	"github.com/mqchaos/mqchaos/harness/internal/project"
)

func TestPasswordsAreFoundInSettingsOfEveryFormat(t *testing.T) {
	for _, text := range []string{
		`<authenticationUser username="app" password="hunt&amp;er" groups="apps"/>`,
		`<property name="password" value="hunt&amp;er"/>`,
		"<user>\n  <password>\n    hunt&amp;er\n  </password>\n</user>",
		"activemq.username=app\nactivemq.password=hunt&er\n",
		"default_user = app\ndefault_pass = hunt&er\n",
		"port 6379\nrequirepass \"hunt&er\"\n",
		`{"users": [{"name": "app", "password": "hunt&er"}]}`,
		"db:\n  password: 'hunt&er'\n",
	} {
		for _, saved := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
			secrets := new(Secrets).With(passwordsInSettings(saved)...)
			assert.Check(t, secrets.Redact("app logs in with hunt&er.") == "app logs in with [redacted].", saved)
		}
	}
}

func TestCommentsAndPlaceholdersHoldNoPasswords(t *testing.T) {
	text := "<!-- Note.\n passwords: these are hashed -->\n# password: choose one\nport = 6379\npassword=${DB}\n"
	assert.Equal(t, strings.Join(passwordsInSettings(text), ", "), "")
}

func TestSecretsConfigsAndMountedSettingsAreSearched(t *testing.T) {
	dir := fs.NewDir(t, "stack",
		fs.WithFile("db", "\ufeffin-secret\r\n"),
		fs.WithFile("redis", "requirepass in-file"),
		fs.WithDir("conf", fs.WithFile("a.properties", "password=in-directory"), fs.WithFile("main.py", "token=code")))
	model := &types.Project{
		Environment: types.Mapping{"DB": "in-variable"},
		Secrets:     types.Secrets{"file": {File: dir.Join("db")}, "variable": {Environment: "DB"}},
		Configs:     types.Configs{"inline": {Content: "password=in-config"}},
		Services: types.Services{"app": {Volumes: []types.ServiceVolumeConfig{
			{Type: types.VolumeTypeBind, Source: dir.Join("redis"), Target: "/etc/redis.conf"},
			{Type: types.VolumeTypeBind, Source: dir.Join("conf"), Target: "/conf"},
		}}},
	}
	secrets := new(Secrets).With(PasswordsInFiles(&project.Project{Project: model})...)
	assert.Equal(t, secrets.Redact("in-secret in-variable in-config in-file in-directory code"), strings.Repeat(Mask+" ", 5)+"code")
}

// loadSecrets writes files by their relative paths, and searches the project of compose.yaml.
func loadSecrets(t *testing.T, files map[string]string) *Secrets {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		assert.NilError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		assert.NilError(t, os.WriteFile(path, []byte(content), 0o666))
	}
	model, err := project.Load(t.Context(), "run1", "127.0.0.1", project.Source{Files: []string{filepath.Join(root, "compose.yaml")}})
	assert.NilError(t, err)
	return new(Secrets).With(PasswordsInFiles(model)...)
}

func TestBrokerCredentialFilesAreMaskedWithoutTheirUserNames(t *testing.T) {
	const definitions = `{"users":[{"name":"alice","password":"hunt\u0026er 2","tags":["operators"]}],"queues":[`
	for name, content := range map[string]string{
		"users.properties":             "# alice=operators\r\nadmin=admin\r\nalice=hunt&er 2\r\n",
		"malformed-users.properties":   "bob=\\uZZ\nalice=hunt&er 2\n",
		"artemis-users.properties":     "alice = hunt\\u0026er \\\n  2\n",
		"jetty-realm.properties":       "admin: admin, admin\nalice: hunt&er 2, operators\n",
		"credentials.properties":       "credentials.username=alice\nactivemq.password=hunt&er 2\n",
		"jmx.password":                 "alice hunt&er 2\n",
		"accounts.properties":          "alice=hunt&er 2\n",
		"advanced.config":              `[{rabbit, [{default_user, <<"alice">>}, {default_pass, <<"hunt&er 2">>}]}].`,
		"definitions.json":             definitions + strings.Repeat(`{"name":"orders"},`, maxSettingsBytes/10) + `{}]}`,
		"shovel.json":                  `{"parameters":[{"value":{"src-uri":"amqp://alice:hunt%26er%202@rabbit"}}]}`,
		"jaas/realms/users.properties": "alice=hunt&er 2\n",
	} {
		for _, mode := range []string{"ro", "rw"} {
			secrets := loadSecrets(t, map[string]string{
				"compose.yaml":                         `services: {a: {image: i, volumes: ["./conf:/conf:` + mode + `"]}}`,
				"conf/login.config":                    `org.apache.activemq.jaas.properties.user="accounts.properties";`,
				"conf/groups.properties":               "secret-readers=alice\n",
				"conf/node_modules/x/users.properties": "example=operators\n",
				"conf/" + name:                         content,
			})
			const prefix = "admin and alice, of operators, sent "
			assert.Check(t, cmp.Equal(secrets.Redact(prefix+"hunt&er 2"), prefix+Mask), "%s, mounted %s", name, mode)
		}
	}
}

func TestUserTableIsRecognisedByItsTarget(t *testing.T) {
	secrets := loadSecrets(t, map[string]string{
		"compose.yaml": `
services:
  a:
    image: i
    volumes: ["./mounted:/conf/users.properties", "./other:/conf/queues.properties"]
    configs: [{source: inline, target: /etc/artemis-users.properties}]
    secrets: [{source: file, target: users.properties}]
configs: {inline: {content: "bob=in-config"}}
secrets: {file: {file: ./secret}}
`,
		"mounted": "alice=in-mount", "secret": "carol=in-secret\n", "other": "orders=durable",
	})
	assert.Equal(t, secrets.Redact("in-mount in-config in-secret durable"), strings.Repeat(Mask+" ", 3)+"durable")
}
