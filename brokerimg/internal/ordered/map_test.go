package ordered

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"gotest.tools/v3/assert"
)

func TestMapAgreesWithBuiltInMap(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var got Map[int]
		want := map[uint64]int{}
		var newest uint64
		for step := range 20_000 {
			growing := step/4000%2 == 0
			id := random.Uint64N(newest + 1)
			switch roll := random.IntN(10); {
			case roll < 4 && growing:
				newest += 1 + random.Uint64N(4)
				id = newest
				fallthrough
			case roll < 7 && growing:
				got.Set(id, step)
				want[id] = step
			default:
				if roll%2 == 0 {
					id, _ = got.First(0)
				}
				value, found := got.Delete(id)
				wantValue, wantFound := want[id]
				assert.Assert(t, value == wantValue && found == wantFound, "seed %d: delete %d", seed, id)
				delete(want, id)
			}
			if step%2000 == 0 {
				assertSame(t, &got, want, random.Uint64N(newest+1))
			}
		}
	}
}

func assertSame(t *testing.T, got *Map[int], want map[uint64]int, from uint64) {
	t.Helper()
	assert.Equal(t, got.Len(), len(want))
	var ids []uint64
	for id, value := range got.From(from) {
		assert.Assert(t, *value == want[id] && got.Get(id) == value, "id %d", id)
		ids = append(ids, id)
	}
	wantIDs := slices.DeleteFunc(slices.Sorted(maps.Keys(want)), func(id uint64) bool { return id < from })
	assert.Assert(t, slices.Equal(ids, wantIDs))
}

func TestStragglersDoNotPinChunks(t *testing.T) {
	const total = 100 * chunkSize
	for _, lag := range []uint64{0, total} {
		var m Map[int]
		for id := range total + lag {
			if id < total {
				m.Set(id, 0)
			}
			if id >= lag && (id-lag)%chunkSize != 7 {
				m.Delete(id - lag)
			}
		}
		slots := 0
		for _, c := range m.chunks[:len(m.chunks)-1] {
			slots += cap(c.slots)
		}
		assert.Assert(t, slots <= 8*m.Len(), "lag %d: %d slots hold %d items", lag, slots, m.Len())
	}
}

func BenchmarkQueueOfOneMillion(b *testing.B) {
	const depth = 1_000_000
	var m Map[[2]uint64]
	for id := uint64(0); b.Loop(); id++ {
		m.Set(id, [2]uint64{})
		if id >= depth {
			m.Delete(id - depth)
		}
	}
}
