package stomp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// serverName contains "ActiveMQ", by which clients such as stomp-php select their dialect.
const serverName = "mqbroker (ActiveMQ-compatible)"

const (
	// minHeartBeat is the shortest interval that the broker agrees to.
	minHeartBeat = 50 * time.Millisecond
	// minGrace is the least time that a heart-beat may be late.
	minGrace = 500 * time.Millisecond
)

func (c *conn) connect(f *frame) error {
	version, err := negotiate(f.get("accept-version"))
	if err != nil {
		return err
	}
	beats := c.Limits.DefaultHeartBeat
	if text, found := f.lookup("heart-beat"); found {
		if beats, err = parseHeartBeat(text); err != nil {
			return err
		}
	}
	fromClient, toClient := beats[0], beats[1]
	var idleTimeout time.Duration
	if fromClient > 0 {
		idleTimeout = max(time.Duration(float64(fromClient)*c.Limits.HeartBeatGrace), fromClient+minGrace)
	}
	if err := c.LogIn(f.get("login"), f.get("passcode")); err != nil {
		return fatalError{err}
	}
	if c.session, err = c.Connect(f.get("client-id"), idleTimeout); err != nil {
		return fatalError{err}
	}
	c.reader.version, c.reader.maxBodyBytes = version, c.Limits.MaxMessageBytes

	headers := []header{
		{"version", versionNames[version]},
		{"server", serverName},
		{"session", c.session.ClientID()},
		{"heart-beat", fmt.Sprintf("%d,%d", toClient.Milliseconds(), fromClient.Milliseconds())},
	}
	for _, name := range [...]string{"request-id", "receipt"} {
		if id := f.get(name); id != "" {
			headers = append(headers, header{"response-id", id}, header{"receipt-id", id})
			break
		}
	}
	c.outbox.Push(outgoing{kind: connectedFrame, greeting: &greeting{version, headers}})
	if toClient > 0 {
		c.outbox.KeepAlive(toClient, outgoing{kind: heartBeat})
	}
	return nil
}

func negotiate(accepted string) (version, error) {
	if accepted == "" {
		return v10, nil
	}
	names := strings.Split(strings.ReplaceAll(accepted, " ", ""), ",")
	for v, name := range slices.Backward(versionNames[:]) {
		if slices.Contains(names, name) {
			return version(v), nil
		}
	}
	return 0, fatalf("Invalid Protocol version[%.64s], supported versions are: [1.2, 1.1, 1.0]", accepted)
}

func parseHeartBeat(text string) (beats [2]time.Duration, err error) {
	first, second, _ := strings.Cut(text, ",")
	for i, field := range [...]string{first, second} {
		millis, err := strconv.ParseUint(strings.TrimSpace(field), 10, 32)
		if err != nil {
			return beats, fatalf("Invalid heart-beat header:%.64s", text)
		}
		if millis > 0 {
			beats[i] = max(time.Duration(millis)*time.Millisecond, minHeartBeat)
		}
	}
	return beats, nil
}
