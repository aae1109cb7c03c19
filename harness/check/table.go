package check

const pageSize = 1024

// A table is an array that grows by pages. Unlike a slice it never holds two
// copies of itself, and pointers into it stay valid.
type table[T any] struct{ pages []*[pageSize]T }

func (t *table[T]) at(i uint32) *T {
	page := int(i / pageSize)
	for len(t.pages) <= page {
		t.pages = append(t.pages, nil)
	}
	if t.pages[page] == nil {
		t.pages[page] = new([pageSize]T)
	}
	return &t.pages[page][i%pageSize]
}

// An index gives each message id a slot, counting from 0. Ids that count up cost
// four bytes each, and any others go in a map.
type index struct {
	dense  table[uint32] // slot + 1
	sparse map[uint64]uint32
	size   uint32
}

func (x *index) isDense(id uint64) bool { return id < min(2*uint64(x.size)+64*pageSize, 1<<32) }

func (x *index) find(id uint64) (slot uint32, ok bool) {
	if x.isDense(id) {
		if n := *x.dense.at(uint32(id)); n > 0 {
			return n - 1, true
		}
	}
	slot, ok = x.sparse[id]
	return slot, ok
}

func (x *index) add(id uint64) (slot uint32) {
	slot = x.size
	if x.isDense(id) {
		*x.dense.at(uint32(id)) = slot + 1
	} else {
		if x.sparse == nil {
			x.sparse = map[uint64]uint32{}
		}
		x.sparse[id] = slot
	}
	x.size++
	return slot
}
