package storefile

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestClassify(t *testing.T) {
	const (
		logLine = "2027-01-08 13:04:50,123 | INFO | accepted a connection\n"
		record  = `{"headers":{"` + MessageMarker + `":"7"}}` + "\n"
	)
	for _, c := range []struct {
		path, content string
		expected      Class
	}{
		{"/data/broker.log", logLine, Auxiliary},
		{"/data/broker.log.1", "no timestamp\n", Auxiliary},
		{"/data/broker.log.1.gz", "\x1f\x8b\x08\x00", Auxiliary},
		{"/data/debug.log", logLine + record, Auxiliary},
		{"/data/output", logLine, Auxiliary},
		{"/var/log/broker", "", Auxiliary},
		{"/data/broker.pid", "1\n", Auxiliary},
		{"/tmp/hsperfdata_root/1", "\xca\xfe\x00", Auxiliary},
		{"/opt/broker/conf/keystore", "\xfe\xed\x00", Auxiliary},

		{"/data/journal", record, Text},
		{"/data/journal.log", record, Text},
		{"/data/journal", "12:00:00 " + record, Text},
		{"/etc/broker/journal", record, Text},
		{"/data/appendonly.aof", "*3\r\n$3\r\nSET\r\n$2\r\nat\r\n$8\r\n12:00:00\r\n", Text},
		{"/data/queues", "", Text},

		{"/data/db-1.log", "\x00\x00\x00\x1c", Binary},
		{"/var/log/topic-0/00000.log", "\x00\x02" + logLine, Binary},
	} {
		class, err := Classify(c.path, strings.NewReader(c.content))
		assert.NilError(t, err)
		assert.Check(t, class == c.expected, "%s with %q: class %d, expected %d", c.path, c.content, class, c.expected)
	}
}
