package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
)

// The values of ACKNOWLEDGE.
const (
	acknowledgeLast  = "last"  // After the order is stored.
	acknowledgeFirst = "first" // Before it is stored: a crash loses the orders in between.
	acknowledgeAuto  = "auto"  // By the broker, on dispatch: a crash loses all that were prefetched.
)

// The values of PROCESSING.
const (
	processBatch  = "batch"  // Every batchInterval, all orders that have arrived.
	processSingle = "single" // One order at a time.
)

// The values of STORE, which are types of the Redis key "orders".
const (
	storeHash = "hash" // Keyed by id, and so idempotent.
	storeList = "list" // A redelivered order is appended again.
)

// The values of ON_DISCONNECT, which applies once a connection has been established.
const (
	disconnectReconnect = "reconnect"
	disconnectHang      = "hang" // The process stays alive and consumes nothing.
	disconnectExit      = "exit" // With status 1, for a restart policy to handle.
)

type config struct {
	acknowledge, processing, store, onDisconnect string
	rejectedID                                   string
}

func loadConfig() (config, error) {
	var problems []error
	// The first allowed value is the default.
	readChoice := func(variable string, allowed ...string) string {
		value := cmp.Or(os.Getenv(variable), allowed[0])
		if !slices.Contains(allowed, value) {
			problems = append(problems, fmt.Errorf("%s is %q, but must be one of %v", variable, value, allowed))
		}
		return value
	}
	c := config{
		acknowledge:  readChoice("ACKNOWLEDGE", acknowledgeLast, acknowledgeFirst, acknowledgeAuto),
		processing:   readChoice("PROCESSING", processBatch, processSingle),
		store:        readChoice("STORE", storeHash, storeList),
		onDisconnect: readChoice("ON_DISCONNECT", disconnectReconnect, disconnectHang, disconnectExit),
		rejectedID:   os.Getenv("REJECT"),
	}
	return c, errors.Join(problems...)
}
