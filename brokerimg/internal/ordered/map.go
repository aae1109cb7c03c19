// Package ordered provides a sorted map for keys that mostly arrive in increasing order and mostly
// leave from the front, as message ids do. It costs the key and the value for each item and little
// more, which is what lets one process index tens of millions of messages; a B-tree fed in order
// leaves its nodes half empty, and a hash map never shrinks.
package ordered

import (
	"iter"
	"slices"
	"sort"
)

// chunkSize bounds the items moved by one insertion or deletion.
const chunkSize = 256

// Map is a sorted map. The zero value is empty and ready. It is not safe for concurrent use, and a
// pointer to a value is valid only until the next Set or Delete.
type Map[V any] struct {
	// chunks hold the items in key order. None is empty, except that an empty map keeps its last
	// chunk so that a map that hovers near empty does not allocate.
	chunks []chunk[V]
	length int
}

type item[V any] struct {
	id    uint64
	value V
}

// A chunk's items are slots[head:], so that deleting from the front moves nothing.
type chunk[V any] struct {
	slots []item[V]
	head  int
}

func (c *chunk[V]) items() []item[V] { return c.slots[c.head:] }

func (c *chunk[V]) lastID() uint64 { return c.slots[len(c.slots)-1].id }

// Len returns the number of items.
func (m *Map[V]) Len() int { return m.length }

// seek returns the chunk and index of the first item at or after id; the chunk is len(m.chunks) if
// there is none.
func (m *Map[V]) seek(id uint64) (at, index int, found bool) {
	if m.length == 0 || id > m.chunks[len(m.chunks)-1].lastID() {
		return len(m.chunks), 0, false
	}
	if id > m.chunks[0].lastID() {
		at = sort.Search(len(m.chunks), func(i int) bool { return m.chunks[i].lastID() >= id })
	}
	items := m.chunks[at].items()
	if id > items[0].id {
		index = sort.Search(len(items), func(i int) bool { return items[i].id >= id })
	}
	return at, index, items[index].id == id
}

// Get returns the value under id, or nil.
func (m *Map[V]) Get(id uint64) *V {
	at, index, found := m.seek(id)
	if !found {
		return nil
	}
	return &m.chunks[at].items()[index].value
}

// Set adds or replaces the value under id.
func (m *Map[V]) Set(id uint64, value V) {
	at, index, found := m.seek(id)
	switch {
	case found:
		m.chunks[at].items()[index].value = value
		return
	case at == len(m.chunks):
		m.push(item[V]{id, value})
	default:
		m.insert(at, index, item[V]{id, value})
	}
	m.length++
}

func (m *Map[V]) push(it item[V]) {
	switch {
	case len(m.chunks) == 0:
		m.chunks = append(m.chunks, chunk[V]{})
	case len(m.chunks[len(m.chunks)-1].slots) >= chunkSize:
		m.chunks = append(m.chunks, chunk[V]{slots: make([]item[V], 0, chunkSize)})
		m.shrink(len(m.chunks) - 2)
	}
	last := &m.chunks[len(m.chunks)-1]
	last.slots = append(last.slots, it)
}

func (m *Map[V]) insert(at, index int, it item[V]) {
	c := &m.chunks[at]
	if c.head > 0 {
		c.head--
		items := c.items()
		copy(items, items[1:index+1])
		items[index] = it
		return
	}
	c.slots = slices.Insert(c.slots, index, it)
	if len(c.slots) > chunkSize {
		front, back := slices.Clone(c.slots[:chunkSize/2]), slices.Clone(c.slots[chunkSize/2:])
		c.slots = front
		m.chunks = slices.Insert(m.chunks, at+1, chunk[V]{slots: back})
	}
}

// Delete removes id and returns the value it had.
func (m *Map[V]) Delete(id uint64) (value V, found bool) {
	at, index, found := m.seek(id)
	if !found {
		return value, false
	}
	c := &m.chunks[at]
	items := c.items()
	value = items[index].value
	if index <= len(items)/2 {
		copy(items[1:], items[:index])
		items[0] = item[V]{}
		c.head++
	} else {
		c.slots = slices.Delete(c.slots, c.head+index, c.head+index+1)
	}
	m.length--
	m.shrink(at)
	return value, true
}

// shrink gives back the memory of a chunk that is empty or nearly so: a few old items must not each
// pin a whole chunk.
func (m *Map[V]) shrink(at int) {
	c := &m.chunks[at]
	switch left := len(c.items()); {
	case m.length == 0:
		m.chunks = append(m.chunks[:0], chunk[V]{slots: c.slots[:0]})
	case left == 0 && at == 0:
		*c = chunk[V]{}
		m.chunks = m.chunks[1:]
	case left == 0:
		m.chunks = slices.Delete(m.chunks, at, at+1)
	case left <= cap(c.slots)/8 && at < len(m.chunks)-1:
		*c = chunk[V]{slots: slices.Clone(c.items())}
	}
}

// From yields the items at or after id, in order. The caller may change values through the pointers,
// and must stop the iteration once it has called Set or Delete.
func (m *Map[V]) From(id uint64) iter.Seq2[uint64, *V] {
	return func(yield func(uint64, *V) bool) {
		at, index, _ := m.seek(id)
		for ; at < len(m.chunks); at, index = at+1, 0 {
			items := m.chunks[at].items()
			for i := index; i < len(items); i++ {
				if !yield(items[i].id, &items[i].value) {
					return
				}
			}
		}
	}
}

// First returns the first item at or after id; the value is nil if there is none.
func (m *Map[V]) First(id uint64) (uint64, *V) {
	at, index, _ := m.seek(id)
	if at == len(m.chunks) {
		return 0, nil
	}
	it := &m.chunks[at].items()[index]
	return it.id, &it.value
}
