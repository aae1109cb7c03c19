// Command broker is a minimal STOMP 1.2 queue broker for testing the harness's
// verdicts. It is correct unless the environment variable DEFECT selects a bug.
// SERVER sets the CONNECTED frame's server header, from which a client picks its dialect.
// It has no topics, transactions or authentication.
package main

import (
	"cmp"
	"errors"
	"io/fs"
	"log"
	"net"
	"os"
	"time"
)

const (
	listenAddress = ":61613"
	journalPath   = "/data/journal"
)

func main() {
	log.SetFlags(log.Lmicroseconds)
	log.Fatal(runBroker())
}

func runBroker() error {
	selected, err := parseDefect(cmp.Or(os.Getenv("DEFECT"), string(noDefect)))
	if err != nil {
		return err
	}
	_, err = os.Stat(journalPath)
	restarted := !errors.Is(err, fs.ErrNotExist)
	log.Printf("starting with DEFECT=%s, restarted=%t", selected, restarted)

	switch {
	case selected == neverListen:
		for {
			time.Sleep(time.Hour) // The runtime would report an empty select as a deadlock.
		}
	case restarted && selected == exitOnRestart:
		return errors.New("refusing to open an existing journal")
	case restarted && selected == slowRestart:
		time.Sleep(defectDelay)
	}

	b, err := openBroker(journalPath, selected, restarted)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", listenAddress)
	if err != nil {
		return err
	}
	log.Printf("listening on %s", listenAddress)
	for {
		socket, err := listener.Accept()
		if err != nil {
			return err
		}
		go serveConnection(b, socket)
	}
}
