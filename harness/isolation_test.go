package harness_test

import (
	"os"
	"testing"

	moby "github.com/moby/moby/client"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/fs"

	"github.com/mqchaos/mqchaos/compose/images"
	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/internal/engine"
)

// teamsFile has what ties a stack to one machine, and to one copy at a time.
const teamsFile = `
x-broker: &broker
  image: ${BROKER_IMAGE}
  restart: always
  env_file: broker.env
  volumes: ["./store:/opt/apache-activemq/data", "./activemq.xml:/opt/apache-activemq/conf/activemq.xml"]
services:
  primary:
    <<: *broker
    container_name: team-primary
    ports: ["61613:61613"]
    networks: {lan: {ipv4_address: 172.31.250.2}}
  spare:
    <<: *broker
    networks: [lan]
    depends_on: {migrate: {condition: service_completed_successfully}}
  migrate: {image: "${BROKER_IMAGE}", command: ["--help"], network_mode: none}
  worker:
    build: {context: ., dockerfile_inline: "FROM ${BROKER_IMAGE}\nLABEL team=worker\n"}
    image: team/worker:dev
    deploy: {replicas: 2}
    networks: [lan]
networks:
  lan: {name: team-lan, ipam: {config: [{subnet: 172.31.250.0/24}]}}
`

const teamsBroker = `<broker brokerName="${NAME}">
  <persistenceAdapter><kahaDB directory="${activemq.data}/kahadb"/></persistenceAdapter>
  <transportConnectors><transportConnector uri="stomp://0.0.0.0:61613"/></transportConnectors>
</broker>`

func TestTwoRunsOfATeamsFileGoSideBySide(t *testing.T) {
	t.Parallel()
	files := []fs.PathOp{
		fs.WithFile("compose.yaml", teamsFile), fs.WithFile("broker.env", "NAME=team\r\n"),
		fs.WithFile("activemq.xml", teamsBroker, fs.WithMode(0o644)),
		fs.WithDir("store", fs.WithMode(0o777), fs.WithFile("seed.xml", teamsBroker, fs.WithMode(0o644))),
	}
	dir := fs.NewDir(t, "team", files...)
	options := []harness.StackOption{
		harness.Publish("spare", 61613),
		harness.Ready("spare", "/mqbroker", "check", "/opt/apache-activemq/data/seed.xml"),
	}

	var project string
	t.Run("runs", func(t *testing.T) {
		bystander, stack := up(t, dir.Join("compose.yaml"), options...), up(t, dir.Join("compose.yaml"), options...)
		project = stack.Project()
		untouched := bystander.Nodes("primary", "spare").Active()
		pair := stack.Nodes("primary", "spare")
		orders := stack.Traffic(harness.Queue("orders"), harness.Via(pair, harness.STOMP))
		orders.AwaitConfirmed(50)
		pair.Active().Kill() // The backlog survives only if the two still share their store.
		orders.AwaitConfirmed(50)
		orders.Verify(check.NoDuplicates())

		assert.Equal(t, bystander.Nodes("primary", "spare").Active().Name(), untouched.Name())
		assert.Assert(t, cmp.Contains(stack.Node("worker-2").Exec("/mqbroker", "health"), "active"))
	})

	assert.Assert(t, fs.Equal(dir.Path(), fs.Expected(t, append(files, fs.WithMode(os.ModeDir|0o700))...)))
	docker, err := engine.Client()
	assert.NilError(t, err)
	images, err := docker.ImageList(t.Context(), moby.ImageListOptions{Filters: moby.Filters{}.Add("reference", project+"-*", "team/worker")})
	assert.NilError(t, err)
	assert.Equal(t, len(images.Items), 0)
}

// sharingFile has nested bind mounts, an external network that does not exist, and values from .env.
const sharingFile = `
x-shell: &shell
  image: ${SHELL_IMAGE}
  entrypoint: [sh, -c, "cat /app/conf/users.properties; exec sleep 600"]
  healthcheck: {disable: true}
  user: root
  networks: [lan]
services:
  app:
    <<: *shell
    volumes: [".:/app"]
    secrets: [login]
    configs: [greeting]
  worker:
    <<: *shell
    volumes: ["./conf:/conf", "./var/spool:/spool", "./state.txt:/state.txt"]
    pre_start: [{entrypoint: [sh, -c, "echo hook > /hook/hook.txt"], volumes: ["./conf:/hook"]}]
  reader:
    <<: *shell
    volumes: [".:/app:ro"]
networks:
  lan: {external: true, name: no-such-network}
secrets:
  login: {environment: LOGIN}
configs:
  greeting: {environment: GREETING}
`

func TestNestedMountsStaySharedAndPrivate(t *testing.T) {
	t.Parallel()
	image, err := images.Redis(t.Context())
	assert.NilError(t, err)
	files := []fs.PathOp{
		fs.WithFile("compose.yaml", sharingFile), fs.WithFile(".env", "LOGIN='pa$word'\nGREETING=hello\n"), fs.WithFile("state.txt", "old\n"),
		fs.WithDir("conf", fs.WithFile("users.properties", "alice=hunter2\n")),
	}
	dir := fs.NewDir(t, "team", files...)

	var outputDirectory string
	t.Run("run", func(t *testing.T) {
		stack := harness.Up(t, dir.Join("compose.yaml"), harness.Env("SHELL_IMAGE", image))
		outputDirectory = stack.Dir()
		stack.Node("worker").Exec("sh", "-c", "echo conf > /conf/new.txt && echo spool > /spool/new.txt && echo state > /state.txt")
		stack.Node("app").Exec("sh", "-c", "echo app > /app/conf/app.txt")

		for _, service := range []string{"app", "reader"} {
			output := stack.Node(service).Exec("cat", "/app/conf/hook.txt", "/app/conf/new.txt", "/app/var/spool/new.txt", "/app/state.txt")
			assert.Equal(t, output, "hook\nconf\nspool\nstate\n")
		}
		assert.Equal(t, stack.Node("worker").Exec("cat", "/conf/app.txt"), "app\n")
		assert.Equal(t, stack.Node("app").Exec("cat", "/run/secrets/login", "/greeting"), "pa$wordhello")
		assert.Assert(t, cmp.Contains(stack.Node("app").Exec("getent", "hosts", "worker"), "worker"))
	})

	assert.Assert(t, fs.Equal(dir.Path(), fs.Expected(t, append(files, fs.WithMode(os.ModeDir|0o700))...)))
	assert.Assert(t, cmp.Contains(readFile(t, outputDirectory, "logs/app.log"), "alice=[redacted]"))
}
