// Package admin serves a broker's or a bridge's health and metrics over HTTP, and a broker's status page
// and Jolokia reads. It can change nothing.
package admin

import (
	"encoding/json"
	"net/http"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
)

// Health is the body of /healthz and /readyz.
type Health struct {
	Role string `json:"role"` // "active", "standby" or "bridge"
	// Waiting says what is holding a bridge up.
	Waiting []string `json:"waiting,omitempty"`
}

// Handler serves a broker's /healthz, /readyz and /metrics. active returns nil while the process is a standby.
func Handler(active func() *broker.Broker, storeDir string) http.Handler {
	return handler(func(p page) { p.broker(active(), storeDir) }, func() (Health, bool) {
		if active() == nil {
			return Health{Role: "standby"}, false
		}
		return Health{Role: "active"}, true
	})
}

// BridgeHandler serves the same pages for a bridge, which is ready while it waits for nothing.
func BridgeHandler(waiting func() []string) http.Handler {
	metrics := func(p page) {
		p.single("mqbroker_bridge_waiting", "Connections, sources and metrics that cannot go on.", float64(len(waiting())))
	}
	return handler(metrics, func() (Health, bool) {
		reasons := waiting()
		return Health{Role: "bridge", Waiting: reasons}, len(reasons) == 0
	})
}

func handler(metrics func(page), state func() (body Health, ready bool)) http.Handler {
	health := func(unreadyStatus int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			body, ready := state()
			w.Header().Set("Content-Type", "application/json")
			if !ready {
				w.WriteHeader(unreadyStatus)
			}
			_ = json.NewEncoder(w).Encode(body)
		}
	}
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", health(http.StatusOK))
	mux.Handle("GET /readyz", health(http.StatusServiceUnavailable))
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", pageType)
		metrics(page{w})
		page{w}.process()
	})
	return mux
}
