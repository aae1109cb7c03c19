//go:build linux

package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/mqchaos/mqchaos/harness/client"
)

var (
	rabbitmq        = &product{command: rabbitmqCommand, native: client.AMQP091{}, user: "guest", warmUp: 3 * time.Second}
	rabbitmqClassic = contender{"RabbitMQ classic", rabbitmq, amqp091.QueueTypeClassic}
	rabbitmqQuorum  = contender{"RabbitMQ quorum", rabbitmq, amqp091.QueueTypeQuorum}
)

// declaredQueue is how RabbitMQ's STOMP names a queue that exists.
const declaredQueue client.Kind = "amq/queue"

func rabbitmqCommand(s *server) (*exec.Cmd, error) {
	config := fmt.Sprintf("listeners.tcp.1 = %s\nstomp.listeners.tcp.1 = %s\n", loopback(s.NativePort), loopback(s.STOMPPort))
	var err error
	if s.TLS {
		config += fmt.Sprintf("stomp.listeners.ssl.1 = %s\nssl_options.certfile = %[2]s/broker.pem\nssl_options.keyfile = %[2]s/broker.pem\n",
			loopback(s.TLSPort), s.Dir)
		err = s.write("broker.pem", identity().pem)
	}
	command := exec.Command("/usr/lib/rabbitmq/bin/rabbitmq-server")
	command.Env = append(os.Environ(), "HOME="+s.Dir, "RABBITMQ_LOGS=-", "RABBITMQ_LOG_BASE="+s.Dir, "RABBITMQ_MNESIA_BASE="+s.Dir,
		"RABBITMQ_CONFIG_FILE="+s.Dir+"/rabbitmq.conf", "RABBITMQ_ENABLED_PLUGINS_FILE="+s.Dir+"/plugins",
		"RABBITMQ_NODENAME="+s.Name+"@localhost", fmt.Sprint("RABBITMQ_DIST_PORT=", s.NodePort),
		"ERL_MAX_PORTS=65536") // Otherwise its memory follows Docker's limit on open files.
	return command, errors.Join(err, s.write("rabbitmq.conf", []byte(config)), s.write("plugins", []byte("[rabbitmq_stomp].")))
}

// destinations returns new destinations, as a client of the wire names them.
func (l *lab) destinations(c contender, s *server, w wire, kind client.Kind, prefix string, count int) ([]client.Destination, error) {
	destinations, name := make([]client.Destination, count), l.name(prefix+".")
	for i := range destinations {
		destinations[i] = client.Destination{Kind: kind, Name: fmt.Sprint(name, "-", i)}
	}
	if c.queueType == "" || kind != client.Queue {
		return destinations, nil
	}
	conn, err := amqp091.Dial("amqp://" + loopback(s.NativePort))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	channel, err := conn.Channel()
	for i := 0; i < count && err == nil; i++ {
		_, err = channel.QueueDeclare(destinations[i].Name, true, false, false, false, amqp091.Table{amqp091.QueueTypeArg: c.queueType})
		if w != native {
			destinations[i].Kind = declaredQueue
		}
	}
	return destinations, err
}
