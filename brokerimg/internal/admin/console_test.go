package admin_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/brokerimg/internal/admin"
	"github.com/mqchaos/mqchaos/brokerimg/internal/servertest"
)

const (
	brokerBean = "org.apache.activemq:type=Broker,brokerName=localhost"
	queueBean  = brokerBean + ",destinationType=Queue,destinationName="
)

// startConsole returns a broker with two messages in the queue "orders" and one in otherQueue.
func startConsole(t *testing.T, otherQueue string) (*servertest.Broker, http.Handler) {
	b := servertest.Start(t)
	client := b.STOMP()
	for _, queue := range []string{"orders", "orders", otherQueue} {
		client.Send("/queue/"+queue, "private body")
	}
	return b, admin.WithConsole(b.Server.Config.Broker, b.Server.Active, admin.Handler(b.Server.Active, b.Server.StoreDir()))
}

func fetchBody(t *testing.T, handler http.Handler, method, path, body string) string {
	t.Helper()
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(method, path, strings.NewReader(body)))
	assert.Check(t, is.Equal(response.Code, http.StatusOK), path)
	return response.Body.String()
}

type jolokiaResult struct {
	Status int
	Value  json.RawMessage
}

func assertJolokiaGet(t *testing.T, handler http.Handler, path string, expectedStatus int, expectedValue string) {
	t.Helper()
	var result jolokiaResult
	assert.NilError(t, json.Unmarshal([]byte(fetchBody(t, handler, http.MethodGet, "/api/jolokia/"+path, "")), &result))
	assert.Check(t, is.Equal(result.Status, expectedStatus), path)
	assert.Check(t, is.Equal(string(result.Value), expectedValue), path)
}

func TestJolokiaGet(t *testing.T) {
	b, handler := startConsole(t, "a/b=c")
	const canonicalOrders = `"org.apache.activemq:brokerName=localhost,destinationName=orders,destinationType=Queue,type=Broker"`
	for path, expected := range map[string]string{
		"read/" + brokerBean + ",service=Health/CurrentStatus":               `"Good"`,
		"exec/" + brokerBean + ",service=Health/healthStatus":                `"Good"`,
		"read/" + brokerBean + "/Slave":                                      "false",
		"read/" + brokerBean + "/TotalMessageCount,TotalEnqueueCount":        `{"TotalEnqueueCount":3,"TotalMessageCount":3}`,
		"read/" + queueBean + "orders/QueueSize":                             "2",
		"read/" + queueBean + "a!/b&amp;c/QueueSize":                         "1",
		"read/" + queueBean + "ord*/QueueSize":                               "{" + canonicalOrders + `:{"QueueSize":2}}`,
		"search/org.apache.activemq:destinationName=order%3F,brokerName=*,*": "[" + canonicalOrders + "]",
		"search/java.lang:*":                                                 "[]",
	} {
		assertJolokiaGet(t, handler, path, http.StatusOK, expected)
	}
	for path, expectedStatus := range map[string]int{
		"read/" + queueBean + "order/QueueSize":           http.StatusNotFound,
		"read/" + queueBean + "%FF/QueueSize":             http.StatusNotFound,
		"read/" + queueBean + "orders/QueueSize,Unknown":  http.StatusNotFound,
		"read/org.apache.activemq:type=Broker/BrokerName": http.StatusNotFound,
		"read/malformed":                         http.StatusBadRequest,
		"exec/" + queueBean + "orders/purge":     http.StatusForbidden,
		"write/" + brokerBean + "/MemoryLimit/1": http.StatusForbidden,
	} {
		assertJolokiaGet(t, handler, path, expectedStatus, "")
	}
	assert.Check(t, is.Contains(fetchBody(t, handler, http.MethodGet, "/api/jolokia", ""), `"protocol"`))

	b.Stop()
	assertJolokiaGet(t, handler, "read/"+brokerBean+"/Slave", http.StatusOK, "true")
	assertJolokiaGet(t, handler, "read/"+brokerBean+",service=Health/CurrentStatus", http.StatusNotFound, "")
}

func TestJolokiaPost(t *testing.T) {
	_, handler := startConsole(t, "other")
	read := func(attribute string) string {
		return `{"type":"READ","mbean":"` + queueBean + `orders","attribute":` + attribute + `}`
	}
	var results []jolokiaResult
	body := fetchBody(t, handler, http.MethodPost, "/api/jolokia/", "["+read(`"QueueSize"`)+","+read(`["QueueSize"]`)+","+read("1")+"]")
	assert.NilError(t, json.Unmarshal([]byte(body), &results))
	assert.DeepEqual(t, results, []jolokiaResult{{200, []byte("2")}, {200, []byte(`{"QueueSize":2}`)}, {400, nil}})
	assert.Check(t, is.Contains(fetchBody(t, handler, http.MethodPost, "/api/jolokia", read("null")), `"EnqueueCount":2`))
	for _, invalid := range []string{"", "{", "[" + strings.Repeat("{},", 256) + "{}]", strings.Repeat(" ", 65<<10) + "{}"} {
		assert.Check(t, is.Contains(fetchBody(t, handler, http.MethodPost, "/api/jolokia", invalid), "invalid request body"))
	}
}

func TestStatusPageFollowsRole(t *testing.T) {
	b, handler := startConsole(t, "other")
	for _, path := range []string{"/", "/admin", "/admin/"} {
		page := fetchBody(t, handler, http.MethodGet, path, "")
		assert.Check(t, is.Contains(page, "queue://orders<td>2"))
		assert.Check(t, !strings.Contains(page, "private body"))
	}
	b.Stop()
	assert.Check(t, is.Contains(fetchBody(t, handler, http.MethodGet, "/", ""), ">standby<"))
	assert.Check(t, is.Contains(fetchBody(t, handler, http.MethodGet, "/healthz", ""), `"standby"`))
}
