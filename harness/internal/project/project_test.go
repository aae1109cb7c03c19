package project_test

import (
	"testing"

	"github.com/compose-spec/compose-go/v2/types"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/fs"

	"github.com/mqchaos/mqchaos/harness/internal/project"
)

func loadIn(t *testing.T, yaml string, source project.Source) (*project.Project, error) {
	t.Helper()
	dir := fs.NewDir(t, "project",
		fs.WithFile("compose.yaml", yaml),
		fs.WithFile(".env", "TAG=from-dotenv\nNAME=from-dotenv\n"),
		fs.WithFile("broker.xml", "tcp://172.30.0.2:61616"),
		fs.WithDir("data", fs.WithDir("inner")))
	source.Files = []string{dir.Join("compose.yaml")}
	return project.Load(t.Context(), "run1", "127.0.0.1", source)
}

func load(t *testing.T, yaml string, env ...string) (*project.Project, error) {
	t.Helper()
	return loadIn(t, yaml, project.Source{Env: env})
}

func TestNothingIsSharedWithOtherRuns(t *testing.T) {
	p, err := load(t, `
name: production
services:
  broker:
    image: broker
    container_name: amq
    ports: ["61613:61613", "0.0.0.0:1234:61613"]
    expose: ["8161"]
    networks: [backend]
    volumes: ["store:/data", "./broker.xml:/broker.xml"]
networks:
  backend: {name: shared-network}
volumes:
  store: {name: precious-data}
`)
	assert.NilError(t, err)
	broker := p.Services["broker"]
	assert.Equal(t, p.Name, "run1")
	assert.Equal(t, p.Networks["backend"].Name, "run1_backend")
	assert.Equal(t, p.Volumes["store"].Name, "run1_store")
	assert.Equal(t, broker.ContainerName, "")
	assert.DeepEqual(t, broker.Networks["backend"].Aliases, []string{"amq"})
	assert.DeepEqual(t, broker.Ports, []types.ServicePortConfig{
		{HostIP: "127.0.0.1", Target: 61613, Protocol: "tcp"},
		{HostIP: "127.0.0.1", Target: 8161, Protocol: "tcp"},
	})
	assert.DeepEqual(t, p.Copies, []project.Copy{{Path: broker.Volumes[1].Source}})
	assert.Equal(t, len(p.Rewrites), 5, p.Rewrites)
}

func TestWhatCannotBeIsolatedIsRefusedByName(t *testing.T) {
	for want, yaml := range map[string]string{
		"volume store holds data from outside":   `{services: {a: {image: i, volumes: ["store:/d"]}}, volumes: {store: {external: true}}}`,
		"volume disk holds data from outside":    `{services: {a: {image: i, volumes: ["disk:/d"]}}, volumes: {disk: {driver_opts: {type: none, o: bind, device: /srv}}}}`,
		"service a: network_mode team-lan":       `{services: {a: {image: i, network_mode: team-lan}}}`,
		"service a: provider cloud":              `{services: {a: {provider: {type: cloud}}}}`,
		"service a: model llm":                   `{services: {a: {image: i, models: [llm]}}, models: {llm: {model: m}}}`,
		"service a: ipc host":                    `{services: {a: {image: i, pre_start: [{command: [c], ipc: host}]}}}`,
		"oci://registry.invalid/app is a remote": `{include: ["oci://registry.invalid/app"], services: {a: {image: i}}}`,
		"git.invalid/app.git#main is a remote":   `{include: ["https://git.invalid/app.git#main"], services: {a: {image: i}}}`,
		"git.invalid:app.git is a remote":        `{services: {a: {extends: {file: "git@git.invalid:app.git", service: a}}}}`,
		"service a: network_mode host":           `{services: {a: {image: i, network_mode: host}}}`,
		"service a: volumes_from container:db":   `{services: {a: {image: i, volumes_from: ["container:db"]}}}`,
		"service a: pid host":                    `{services: {a: {image: i, pid: host}}}`,
		"driver macvlan":                         `{services: {a: {image: i, networks: [lan]}}, networks: {lan: {driver: macvlan}}}`,
		"is a socket or device":                  `{services: {a: {image: i, volumes: ["/dev/null:/d"]}}}`,
		"which is not one container":             `{services: {a: {image: i, scale: 2}, b: {image: i, network_mode: "service:a"}}}`,
		"172.30.0.2; write a instead":            `{services: {a: {image: i, volumes: ["./broker.xml:/b:ro"], networks: {default: {ipv4_address: 172.30.0.2}}}}}`,
		"missing.xml: no such file":              `{services: {a: {image: i, volumes: ["./missing.xml:/c.xml:ro"]}}}`,
	} {
		_, err := load(t, yaml)
		assert.ErrorContains(t, err, want)
	}
}

// reloadProject loads the marshalled project, as Compose does.
func reloadProject(t *testing.T, p *project.Project) *project.Project {
	t.Helper()
	yaml, variables, err := p.Marshal()
	assert.NilError(t, err)
	reloaded, err := load(t, string(yaml), types.Mapping(variables).Values()...)
	assert.NilError(t, err)
	return reloaded
}

func TestVariablesAreResolvedOnce(t *testing.T) {
	t.Setenv("NAME", "from-process")
	p, err := load(t, `{services: {a: {image: "${NAME}:${TAG}", environment: {PASSWORD: "pa$$word", HOME_DIR: "${DIR}"}}}}`,
		"NAME=from-option", "DIR=$HOME")
	assert.NilError(t, err)
	a := reloadProject(t, p).Services["a"]
	assert.Equal(t, a.Image, "from-option:from-dotenv")
	assert.Equal(t, *a.Environment["PASSWORD"], "pa$word")
	assert.Equal(t, *a.Environment["HOME_DIR"], "$HOME")
}

func TestFixedAddressesGiveWayToNames(t *testing.T) {
	p, err := load(t, `
services:
  broker: {image: i, networks: {lan: {ipv4_address: 172.30.0.2}}}
  app:
    image: i
    networks: [lan]
    environment: {URL: "tcp://172.30.0.2:61616,tcp://172.30.0.20:1"}
    extra_hosts: ["mq:172.30.0.2", "other:192.0.2.1"]
networks:
  lan: {ipam: {config: [{subnet: 172.30.0.0/24}]}}
`)
	assert.NilError(t, err)
	assert.Equal(t, len(p.Networks["lan"].Ipam.Config), 0)
	assert.DeepEqual(t, p.Services["broker"].Networks["lan"], &types.ServiceNetworkConfig{Aliases: []string{"mq"}})
	assert.Equal(t, *p.Services["app"].Environment["URL"], "tcp://broker:61616,tcp://172.30.0.20:1")
	assert.DeepEqual(t, p.Services["app"].ExtraHosts, types.HostsList{"other": {"192.0.2.1"}})
}

func TestServicesAndProfilesChooseWhatStarts(t *testing.T) {
	const yaml = `
services:
  broker: {image: i}
  worker: {image: i, profiles: [work], depends_on: [broker], deploy: {replicas: 2}}
  monitor: {image: i, network_mode: host}
`
	p, err := loadIn(t, yaml, project.Source{Services: []string{"worker"}, Publish: map[string][]int{"broker": {61613}}})
	assert.NilError(t, err)
	assert.DeepEqual(t, p.ServiceNames(), []string{"broker", "worker-1", "worker-2"})
	assert.Equal(t, p.Services["broker"].Ports[0].Target, uint32(61613))

	p, err = loadIn(t, yaml, project.Source{Profiles: []string{"work"}})
	assert.ErrorContains(t, err, "service monitor: network_mode host")
	assert.Assert(t, len(p.Services) == 4 && len(p.Refusals) == 1)

	_, err = loadIn(t, yaml, project.Source{Services: []string{"borker"}})
	assert.ErrorContains(t, err, `no service is called "borker"; there are broker, monitor, worker`)
}

func TestExternalNetworkBecomesPrivate(t *testing.T) {
	p, err := load(t, `{services: {a: {image: i, networks: [lan]}}, networks: {lan: {external: true, name: team-lan}}}`)
	assert.NilError(t, err)
	assert.DeepEqual(t, p.Networks, types.Networks{"lan": {Name: "run1_lan"}})
	assert.Assert(t, cmp.Contains(p.Rewrites[0], "external network team-lan"))
}

func TestSecretsAndConfigsKeepTheirEnvironmentValues(t *testing.T) {
	p, err := load(t, `
services: {a: {image: i, secrets: [login], configs: [settings]}}
secrets: {login: {environment: PASSWORD}}
configs: {settings: {environment: TAG}}
`, "PASSWORD=pa$word")
	assert.NilError(t, err)
	model := reloadProject(t, p)
	assert.Equal(t, model.Secrets["login"].Content, "pa$word")
	assert.Equal(t, model.Configs["settings"].Content, "from-dotenv")
}

func TestJobsAreNotRegistered(t *testing.T) {
	p, err := load(t, `
services: {a: {image: i}}
jobs: {backup: {image: i, volumes: ["archive:/d"], triggers: {schedule: ["0 3 * * *"]}}}
volumes: {archive: {external: true}}
`)
	assert.NilError(t, err)
	assert.Equal(t, len(p.AllJobs())+len(p.Volumes), 0)
	assert.DeepEqual(t, p.Rewrites, []string{"job backup: it is not run"})
}

func TestPreStartHooksAreIsolatedAndRunOnce(t *testing.T) {
	p, err := load(t, `
services:
  db: {image: i, networks: {default: {ipv4_address: 172.30.0.2}}, pre_start: [{command: [init]}]}
  app:
    build: .
    image: team/app
    scale: 2
    environment: {DB: 172.30.0.2}
    pre_start: [{command: [migrate], volumes: ["./data:/d"]}]
`)
	assert.NilError(t, err)
	assert.Equal(t, p.Services["db"].PreStart[0].Networks["default"].Ipv4Address, "")
	hook := p.Services["app-1"].PreStart[0]
	assert.Equal(t, hook.Image, "run1-app")
	assert.Equal(t, *hook.Environment["DB"], "db")
	assert.Equal(t, hook.Volumes[0].Source, p.Copies[0].Volume)
	assert.Equal(t, len(p.Services["app-2"].PreStart), 0)
	assert.Equal(t, p.Services["app-2"].DependsOn["app-1"].Condition, types.ServiceConditionStarted)
}
