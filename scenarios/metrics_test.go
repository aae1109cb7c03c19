package scenarios

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
)

const adminPort = 8161

// metrics are the values of Prometheus series, by their names and labels.
type metrics map[string]int

// scrape adds up the metrics of some of mqbroker's processes.
func scrape(t *testing.T, stack *harness.Stack, services ...string) metrics {
	t.Helper()
	total := metrics{}
	for _, service := range services {
		for line := range strings.Lines(metricsPage(t, stack.Addr(service, adminPort))) {
			if strings.HasPrefix(line, "#") {
				continue
			}
			end := strings.LastIndexByte(line, ' ')
			value, err := strconv.ParseFloat(strings.TrimSpace(line[end:]), 64)
			assert.NilError(t, err)
			total[line[:end]] += int(value)
		}
	}
	return total
}

func metricsPage(t *testing.T, addr string) string {
	t.Helper()
	web := http.Client{Timeout: longEnough, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := web.Get("http://" + addr + "/metrics")
	assert.NilError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	assert.NilError(t, err)
	return string(page)
}

// get fails the test if there is no such series.
func (m metrics) get(t *testing.T, series string) int {
	t.Helper()
	value, found := m[series]
	assert.Assert(t, found, "there is no metric %s", series)
	return value
}

func brokerMetric(t *testing.T, stack *harness.Stack, broker *harness.Node, name string) int {
	t.Helper()
	return scrape(t, stack, broker.Name()).get(t, "mqbroker_"+name)
}
