package scheduler

import (
	"cmp"
	"container/heap"
	"iter"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/ordered"
)

// Entry is a job's place in a Table.
type Entry struct {
	Job
	// Record is the job's id in the journal.
	Record uint64
	// Finished says that the job is over, and is remembered only until a Store has let go of it too.
	Finished bool

	queue *dueQueue // nil unless the job is armed
	index int
}

// Table holds the jobs of one broker, and knows which is next. A job takes its turn once it is
// armed. It is not safe for concurrent use.
type Table struct {
	byRecord ordered.Map[*Entry]
	byID     map[string]*Entry
	due      dueQueue
	// parked holds the due jobs of each destination that has no room, so that they keep their order
	// and hold up no others.
	parked   map[message.Destination]*dueQueue
	finished int
	bytes    int64
}

// NewTable returns an empty table.
func NewTable() *Table {
	return &Table{byID: map[string]*Entry{}, parked: map[message.Destination]*dueQueue{}}
}

// Len counts the entries, and Finished those of them that are finished.
func (t *Table) Len() int      { return t.byRecord.Len() }
func (t *Table) Finished() int { return t.finished }

// Bytes is the size of the jobs' messages.
func (t *Table) Bytes() int64 { return t.bytes }

// Find returns the entry of a job, or nil.
func (t *Table) Find(id string) *Entry { return t.byID[id] }

// At returns the entry of a record, or nil.
func (t *Table) At(record uint64) *Entry {
	if e := t.byRecord.Get(record); e != nil {
		return *e
	}
	return nil
}

// From yields the entries from a record on. The caller may change the table as it goes.
func (t *Table) From(record uint64) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for id, e := t.byRecord.First(record); e != nil && yield(*e); {
			id, e = t.byRecord.First(id + 1)
		}
	}
}

// Put adds or replaces the entry of a record. It is not armed.
func (t *Table) Put(e *Entry) {
	if old := t.At(e.Record); old != nil {
		t.release(old)
	}
	t.byRecord.Set(e.Record, e)
	t.byID[e.ID] = e
	t.count(e, 1)
}

// Delete removes the entry of a record, if there is one.
func (t *Table) Delete(record uint64) {
	if e, found := t.byRecord.Delete(record); found {
		t.release(e)
	}
}

func (t *Table) release(e *Entry) {
	t.disarm(e)
	t.count(e, -1)
	if t.byID[e.ID] == e {
		delete(t.byID, e.ID)
	}
}

func (t *Table) count(e *Entry, sign int) {
	t.bytes += int64(sign) * int64(e.Size)
	if e.Finished {
		t.finished += sign
	}
}

// Arm lets a job take its turn, unless it has been replaced or deleted.
func (t *Table) Arm(e *Entry) {
	if t.At(e.Record) == e && e.queue == nil && !e.Finished {
		heap.Push(&t.due, e)
	}
}

func (t *Table) disarm(e *Entry) {
	q := e.queue
	if q == nil {
		return
	}
	heap.Remove(q, e.index)
	if q != &t.due && len(*q) == 0 {
		delete(t.parked, e.Destination)
	}
}

// NextDue returns the due time of the first job that is not parked.
func (t *Table) NextDue() (due int64, found bool) {
	if len(t.due) == 0 {
		return 0, false
	}
	return t.due[0].Due, true
}

// HasParked reports whether any job waits for room.
func (t *Table) HasParked() bool { return len(t.parked) > 0 }

// Due yields the jobs that are due at now, oldest first. The caller replaces or deletes each one that
// it fires. One that it leaves is parked, with all that follow it to the same destination, and is
// offered again by the next call.
func (t *Table) Due(now int64) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for _, q := range t.parked {
			for len(*q) > 0 {
				e := (*q)[0]
				if !yield(e) {
					return
				}
				if e.queue != nil {
					break
				}
			}
		}
		for len(t.due) > 0 && t.due[0].Due <= now {
			e := t.due[0]
			if t.parked[e.Destination] == nil && !yield(e) {
				return
			}
			if e.queue != nil {
				t.park(e)
			}
		}
	}
}

func (t *Table) park(e *Entry) {
	t.disarm(e)
	if t.parked[e.Destination] == nil {
		t.parked[e.Destination] = &dueQueue{}
	}
	heap.Push(t.parked[e.Destination], e)
}

// Compare orders entries as they will fire.
func Compare(a, b *Entry) int {
	return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.Sequence, b.Sequence))
}

// dueQueue is a heap.Interface.
type dueQueue []*Entry

func (q *dueQueue) Len() int           { return len(*q) }
func (q *dueQueue) Less(i, j int) bool { return Compare((*q)[i], (*q)[j]) < 0 }

func (q *dueQueue) Swap(i, j int) {
	s := *q
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (q *dueQueue) Push(item any) {
	e := item.(*Entry)
	e.queue, e.index = q, len(*q)
	*q = append(*q, e)
}

func (q *dueQueue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last], e.queue = nil, nil
	*q = (*q)[:last]
	return e
}
