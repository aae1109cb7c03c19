package admin

import (
	"net/http"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
)

// console serves the paths of ActiveMQ's web console that health checks and dashboards use.
type console struct {
	options broker.Options
	active  func() *broker.Broker
}

// WithConsole adds the status page and Jolokia to next. active returns nil while the process is a standby.
func WithConsole(options broker.Options, active func() *broker.Broker, next http.Handler) http.Handler {
	c := console{options, active}
	mux := http.NewServeMux()
	mux.Handle("/", next)
	for _, path := range []string{"/{$}", "/index.html", "/admin", "/admin/{$}", "/admin/index.jsp", "/admin/queues.jsp"} {
		mux.HandleFunc("GET "+path, c.serveStatusPage)
	}
	for _, path := range []string{"/api/jolokia", "/api/jolokia/{request...}"} {
		mux.HandleFunc("GET "+path, c.serveJolokiaGet)
		mux.HandleFunc("POST "+path, c.serveJolokiaPost)
	}
	return mux
}

// readStats returns nil on a standby.
func (c console) readStats() *broker.Stats {
	b := c.active()
	if b == nil {
		return nil
	}
	return new(b.Stats())
}
