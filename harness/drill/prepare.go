package drill

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/internal/chaos"
	"github.com/mqchaos/mqchaos/harness/internal/project"
	"github.com/mqchaos/mqchaos/harness/internal/run"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
	"github.com/mqchaos/mqchaos/harness/internal/traffic"
)

// A drill is a plan that has passed every check that needs no Docker.
type drill struct {
	Plan
	settings run.Settings
	tls      *tls.Config
	project  *project.Project
	stack    stack.Config
	schedule chaos.Schedule
}

// errRefused marks Compose files that cannot be isolated. The drill can still be shown.
type errRefused struct{ error }

func prepare(ctx context.Context, plan Plan, options Options) (d *drill, err error) {
	d = &drill{Plan: plan.withDefaults()}
	if err := d.validate(); err != nil {
		return nil, err
	}
	if d.settings, err = options.settings(d.Send.destination.Name); err != nil {
		return nil, err
	}
	if d.tls, err = d.loadTLS(); err != nil {
		return nil, err
	}
	source := project.Source{Files: d.Files, Env: d.Env, EnvFiles: d.EnvFiles, Profiles: d.Profiles, Services: d.Services}
	// The names are checked first, since the ports to publish are given by them.
	if d.project, err = preview(ctx, source); d.project == nil {
		return nil, err
	}
	if err := errors.Join(d.checkNames(), d.configureStack(source)); err != nil {
		return nil, err
	}
	if !d.Control {
		d.schedule, err = chaos.Plan{
			Kinds: d.Faults, Targets: d.project.NodesOf(d.Targets), Duration: d.Duration, MaxDown: d.MaxDown,
			Interval: d.FaultInterval, FaultDuration: d.FaultDuration,
		}.Schedule(d.settings.Seed)
		if err != nil {
			return nil, fmt.Errorf("plan the faults: %w", err)
		}
	}
	if d.project, err = preview(ctx, d.stack.Source); d.project == nil {
		return nil, err
	} else if err != nil {
		return d, errRefused{err}
	}
	return d, nil
}

// preview loads the Compose files as a run would.
func preview(ctx context.Context, source project.Source) (*project.Project, error) {
	return project.Load(ctx, "mqchaos-run", "127.0.0.1", source)
}

func (p Plan) loadTLS() (*tls.Config, error) {
	config := new(tls.Config)
	if p.CA != "" {
		pem, err := os.ReadFile(p.CA)
		if err != nil {
			return nil, fmt.Errorf("read the CA: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("read the CA: %s holds no certificate in PEM form", p.CA)
		}
	}
	if p.Cert != "" {
		identity, err := tls.LoadX509KeyPair(p.Cert, p.Key)
		if err != nil {
			return nil, fmt.Errorf("read the client certificate %s and its key %s: %w", p.Cert, p.Key, err)
		}
		config.Certificates = []tls.Certificate{identity}
	}
	return config, nil
}

// fetchPasswords takes those that the URLs leave out from the environment.
func (d *drill) fetchPasswords() (problems error) {
	for _, e := range d.ends() {
		if e.user == "" || e.password != "" && e.password != hidden {
			continue
		}
		password := cmp.Or(os.Getenv(e.passwordVariable), os.Getenv("MQCHAOS_PASSWORD"))
		if password == "" && e.password == hidden {
			problems = errors.Join(problems, fmt.Errorf("the %s URL needs the password of %q, which is never saved; set %s or MQCHAOS_PASSWORD",
				e.role, e.user, e.passwordVariable))
		}
		e.password = password
	}
	return problems
}

func (d *drill) checkNames() error {
	known := union(d.project.ServiceNames(), slices.Sorted(maps.Keys(d.project.Replicas)))
	var problems []error
	var seen []string
	check := func(where string, services ...string) {
		for _, service := range services {
			_, disabled := d.project.DisabledServices[service]
			switch {
			case slices.Contains(known, service) || slices.Contains(seen, service):
			case disabled:
				problems = append(problems, fmt.Errorf("%s: the chosen services and profiles leave %s out", where, service))
			case service == "localhost" || service == "127.0.0.1":
				problems = append(problems, fmt.Errorf("%s: hosts are Compose services, and ports are container ports; the services are %s", where, list(known)))
			default:
				problems = append(problems, fmt.Errorf("%s: %w", where, unknown("service", service, known)))
			}
			seen = append(seen, service)
		}
	}
	for _, e := range d.ends() {
		check("the "+e.role+" URL", e.services()...)
	}
	check("the targets", d.Targets...)
	check("the exclusive nodes", d.Exclusive...)
	for _, command := range d.Ready {
		check("the ready command", command.Service)
	}
	if service := d.ReceiveExec.Service; service != "" {
		check("the receive command", service)
	}
	if len(union(d.project.NodesOf(d.Exclusive))) == 1 {
		problems = append(problems, errors.New("it takes at least two nodes to be exclusive"))
	}
	return errors.Join(problems...)
}

func (d *drill) configureStack(source project.Source) error {
	source.Publish = map[string][]int{}
	d.stack = stack.Config{Source: source, Patience: d.Patience, Faults: d.Faults, DiskServices: d.project.NodesOf(d.Targets)}
	for _, command := range d.Ready {
		d.stack.Ready = append(d.stack.Ready, stack.Command(command))
	}
	var problems []error
	for _, e := range d.ends() {
		for _, h := range e.hosts {
			problems = append(problems, d.listen(*e.URL, h))
		}
		// Clients need only one of their hosts, and the others may be standing by. RabbitMQ has no standbys.
		if !e.isRabbit() {
			d.stack.Alternatives = append(d.stack.Alternatives, d.project.NodesOf(e.services()))
		}
	}
	if len(d.Exclusive) > 0 {
		d.stack.Standbys = append(d.stack.Standbys, d.project.NodesOf(d.Exclusive))
		for _, service := range d.Exclusive {
			if !slices.Contains(d.Send.services(), service) {
				problems = append(problems, d.listen(d.Send, host{service, d.Send.hosts[0].port}))
			}
		}
	}
	return errors.Join(problems...)
}

// listen declares that a host serves a URL's protocol.
func (d *drill) listen(u URL, h host) error {
	protocol, published := u.client(d.tls), h.service
	for service, replicas := range d.project.Replicas {
		if slices.Contains(replicas, h.service) {
			published = service
		}
	}
	d.stack.Source.Publish[published] = append(d.stack.Source.Publish[published], h.port)
	if !u.isRabbit() { // If the URL's protocol gets no answer, the error can then name the one that ActiveMQ's stock image serves.
		d.stack.Source.Publish[published] = append(d.stack.Source.Publish[published], client.OpenWire.Port())
	}
	for _, node := range d.project.NodesOf([]string{h.service}) {
		i := slices.IndexFunc(d.stack.Listeners, func(l stack.Listener) bool { return l.Service == node && l.Protocol.Name() == protocol.Name() })
		if i < 0 {
			d.stack.Listeners = append(d.stack.Listeners, stack.Listener{Service: node, Protocol: protocol, Port: h.port})
		} else if other := d.stack.Listeners[i].Port; other != h.port {
			return fmt.Errorf("the URLs give %s two ports for %s, %d and %d; a service can have one", node, protocol.Name(), other, h.port)
		}
	}
	return nil
}

// traffic describes the stream, once the stack is up.
func (d *drill) traffic(s *stack.Stack) (config traffic.Config, err error) {
	group := func(services ...string) stack.Group {
		if len(services) == 0 {
			return nil
		}
		nodes, missing := s.Group(services...)
		err = errors.Join(err, missing)
		return nodes
	}
	end := func(u URL) traffic.End {
		if u.IsZero() {
			return traffic.End{}
		}
		return traffic.End{
			Destination: u.destination, Nodes: group(u.services()...), Protocol: u.client(d.tls),
			User: u.user, Password: u.password, Anonymous: u.user == "",
		}
	}
	config = traffic.Defaults(d.Send.destination)
	config.Send, config.Receive = end(d.Send), end(d.Receive)
	config.DeadLetters, config.DeadLettersVia = d.DeadLetter.destination, end(d.DeadLetter)
	config.Exclusive, config.Rivals = len(d.Exclusive) > 0, group(d.Exclusive...)
	config.Rate, config.Quiet, config.Payload = d.Rate, d.Quiet, d.payload()
	config.LossTimeout, config.RefuseCompetitors = d.LossTimeout, true
	switch command := d.ReceiveExec; {
	case d.ReceiveFunc != nil:
		config.Sink = &traffic.Sink{Name: "the store", List: d.ReceiveFunc}
	case command.Service != "":
		node, missing := s.Node(command.Service)
		err = errors.Join(err, missing)
		config.Sink = &traffic.Sink{Name: command.Service, Nodes: stack.Group{node}, List: func(ctx context.Context) ([]string, error) {
			output, err := node.Stdout(ctx, command.Args)
			return strings.Split(output, "\n"), err
		}}
	}
	return config, err
}
