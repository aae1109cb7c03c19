package config

import (
	"cmp"
	"fmt"

	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

// applyMemoryLimit fits the limits to a cgroup of cgroupBytes. The index and the jobs may each take
// memoryUsage, and the cache half of it, so the default is a quarter.
func (d *draft) applyMemoryLimit(cgroupBytes int64) {
	if cgroupBytes == 0 {
		return
	}
	quarter, half := cgroupBytes/4, cgroupBytes/2
	switch {
	case !d.hasMemoryLimit:
		d.Broker.MemoryLimit = min(nominalHeap, quarter) * int64(cmp.Or(d.heapPercent, 100)) / 100
	case d.Broker.MemoryLimit > half:
		d.Broker.MemoryLimit = half
		d.Findings.Add("<memoryUsage limit>", x.Skip(fmt.Sprintf("lowered to %d bytes, half of the cgroup's memory limit", half)))
	}
	for i := range d.Connectors {
		limits := &d.Connectors[i].Limits
		limits.MaxMessageBytes = int(min(int64(limits.MaxMessageBytes), quarter))
	}
}
