// Package rabbit makes amqp091-go safe to publish with, for the bridge and for the harness's client.
//
// A publication counts as delivered only if RabbitMQ confirmed it and did not return it. Closing the
// socket ends every call, even one that a resource alarm has blocked, and so does RabbitMQ's silence.
package rabbit

import (
	"cmp"
	"errors"
	"net"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// MaxNameBytes bounds an exchange, a routing key, a header's name and most message properties.
const MaxNameBytes = 255

// Options configure a connection.
type Options struct {
	User, Password string
	VirtualHost    string // "/" if empty
	// Name is what RabbitMQ's tools call the connection.
	Name string
	// Timeout is how long RabbitMQ may be silent. Heart-beats need it to be 2 s or more, so it is raised to that.
	Timeout time.Duration
}

// Open logs in over a socket. The caller ends the connection by closing that.
func Open(socket net.Conn, options Options) (*amqp.Connection, error) {
	timeout := max(options.Timeout, 2*time.Second)
	properties := amqp.NewConnectionProperties()
	properties.SetClientConnectionName(options.Name)
	return amqp.Open(&watchedSocket{socket, timeout}, amqp.Config{
		SASL:       []amqp.Authentication{login{&amqp.PlainAuth{Username: options.User, Password: options.Password}, properties}},
		Vhost:      cmp.Or(options.VirtualHost, "/"),
		Heartbeat:  max(timeout/4, time.Second),
		Properties: properties,
		Locale:     "en_US",
	})
}

// Refused reports whether err is RabbitMQ's own answer with one of the reply codes. The library uses
// the same codes for what it only guesses from a broken connection.
func Refused(err error, codes ...int) bool {
	answer, ok := errors.AsType[*amqp.Error](err)
	for _, code := range codes {
		if ok && answer.Server && answer.Code == code {
			return true
		}
	}
	return false
}

// login asks RabbitMQ to say when it rejects the credentials. Otherwise it hangs up after 3 s, just as
// if it had died. The library overwrites the capabilities, and then asks for the response.
type login struct {
	amqp.Authentication
	properties amqp.Table
}

func (l login) Response() string {
	if capabilities, ok := l.properties["capabilities"].(amqp.Table); ok {
		capabilities["authentication_failure_close"] = true
	}
	return l.Authentication.Response()
}

// watchedSocket keeps the read deadline out of the library's hands. That renews it on the goroutine
// that writes heart-beats, and so would drop a sound connection whose writes an alarm has blocked.
type watchedSocket struct {
	socket  net.Conn
	timeout time.Duration
}

func (s *watchedSocket) Read(into []byte) (int, error) {
	_ = s.socket.SetReadDeadline(time.Now().Add(s.timeout)) // if it fails, so does the read
	n, err := s.socket.Read(into)
	if err != nil {
		_ = s.Close() // the library would first wait for a blocked write
	}
	return n, err
}

func (s *watchedSocket) Write(data []byte) (int, error) { return s.socket.Write(data) }

// Close skips the farewell of TLS, which can block.
func (s *watchedSocket) Close() error {
	if secure, ok := s.socket.(interface{ NetConn() net.Conn }); ok {
		return secure.NetConn().Close()
	}
	return s.socket.Close()
}
