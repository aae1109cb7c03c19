// Command image builds one of the images that the topologies under compose/ run,
// unless Docker has it, and prints its reference.
package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"

	"github.com/mqchaos/mqchaos/compose/images"
)

var builders = map[string]func(context.Context) (string, error){
	"activemq": images.ActiveMQ, "faulty-broker": images.FaultyBroker, "orders": images.Orders, "rabbitmq": images.RabbitMQ, "redis": images.Redis,
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 || builders[os.Args[1]] == nil {
		log.Fatalf("usage: image NAME, where NAME is one of %v", slices.Sorted(maps.Keys(builders)))
	}
	reference, err := builders[os.Args[1]](context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reference)
}
