package stack

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/compose-spec/compose-go/v2/types"
	moby "github.com/moby/moby/client"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/project"
)

// The engine is a mock, since the test may not change a real daemon's default-network-opts.
func TestIPv6IsReadFromTheCreatedNetwork(t *testing.T) {
	for _, enabled := range []bool{false, true} {
		engine := http.NewServeMux()
		engine.HandleFunc("GET /{version}/containers/id/json", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"NetworkSettings": {"Networks": {"run_default": {}}}}`)
		})
		engine.HandleFunc("GET /{version}/networks/run_default", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"EnableIPv6": %t}`, enabled)
		})
		server := httptest.NewServer(engine)
		t.Cleanup(server.Close)
		docker, err := moby.New(moby.WithHost("tcp://"+server.Listener.Addr().String()), moby.WithAPIVersion(moby.MaxAPIVersion))
		assert.NilError(t, err)
		s := &Stack{Project: "run", docker: docker, model: &project.Project{Project: &types.Project{Networks: types.Networks{"default": {}}}}}
		s.nodes = map[string]*Node{"broker": {Name: "broker", stack: s, id: "id"}}

		assert.NilError(t, s.findIPv6Networks(t.Context()))
		assert.NilError(t, s.refuseFaultsOnIPv6(), "no network fault is declared")
		s.Faults = []fault.Kind{fault.KindPartition}
		if enabled {
			assert.ErrorContains(t, s.refuseFaultsOnIPv6(), "network default has IPv6")
		} else {
			assert.NilError(t, s.refuseFaultsOnIPv6())
		}
	}
}
