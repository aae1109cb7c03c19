package admin_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	"github.com/mqchaos/mqchaos/brokerimg/internal/admin"
	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
)

func TestLoginProtectsAllButHealth(t *testing.T) {
	logins := &access.Logins{Users: []access.User{{Name: "operator", Password: "secret"}}}
	standby := admin.Handler(func() *broker.Broker { return nil }, t.TempDir())
	for _, c := range []struct {
		logins         *access.Logins
		path, password string
		expectedStatus int
	}{
		{nil, "/metrics", "", http.StatusOK},
		{logins, "/metrics", "", http.StatusUnauthorized},
		{logins, "/metrics", "wrong", http.StatusUnauthorized},
		{logins, "/metrics", "secret", http.StatusOK},
		{logins, "/healthz", "", http.StatusOK},
		{logins, "/readyz", "", http.StatusServiceUnavailable},
	} {
		request, response := httptest.NewRequest(http.MethodGet, c.path, nil), httptest.NewRecorder()
		if c.password != "" {
			request.SetBasicAuth("operator", c.password)
		}
		admin.RequireLogin(c.logins, standby).ServeHTTP(response, request)
		assert.Equal(t, response.Code, c.expectedStatus, "path %s, password %q", c.path, c.password)
	}
}
