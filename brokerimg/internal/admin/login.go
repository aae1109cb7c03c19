package admin

import (
	"net/http"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
)

// RequireLogin applies HTTP basic authentication to next, unless logins is nil. /healthz and /readyz
// are exempt: they show only the role, and health checks have no credentials.
func RequireLogin(logins *access.Logins, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		name, password, _ := request.BasicAuth()
		_, err := logins.Authenticate(name, password)
		if err != nil && request.URL.Path != "/healthz" && request.URL.Path != "/readyz" {
			w.Header().Set("WWW-Authenticate", `Basic realm="mqbroker", charset="UTF-8"`)
			http.Error(w, "log in as ACTIVEMQ_WEB_USER", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, request)
	})
}
