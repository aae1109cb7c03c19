//go:build linux

// Command agent makes faults from inside a helper container, for targets whose
// own image may have no shell or tools.
//
//	agent remove PATH
//	agent kill-on-write DIR N
//	agent network
//	agent disk
//
// The last two take their orders on standard input.
package main

import (
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"strconv"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 1 && args[0] == "network":
		return serve(&Network{})
	case len(args) == 1 && args[0] == "disk":
		return keepDisk()
	case len(args) == 2 && args[0] == "remove":
		return os.Remove(args[1])
	case len(args) == 3 && args[0] == "kill-on-write":
		n, err := strconv.Atoi(args[2])
		if err != nil {
			return err
		}
		return killOnWrite(args[1], n)
	}
	return errors.New("usage: agent remove PATH | kill-on-write DIR N | network | disk")
}

// serve answers calls until standard input ends.
func serve[Service *Network | *Disk](service Service) error {
	if err := rpc.RegisterName("Agent", service); err != nil {
		return err
	}
	rpc.ServeConn(struct {
		io.ReadCloser
		io.Writer
	}{os.Stdin, os.Stdout})
	return nil
}
