package broker

// indexBytes is the memory that one entry takes, here and in the journal's index.
const indexBytes = 64

// backlog measures entries, whether ready, delayed or with a consumer.
type backlog struct {
	count int64
	bytes int64
	// recordBytes are the bytes of the messages that are stored in their entry's own record.
	recordBytes int64
}

// charge adds an entry to the backlog, or with sign -1 takes it off, and returns the change.
func (l *backlog) charge(e entry, sign int64) backlog {
	change := backlog{count: sign, bytes: sign * int64(e.size)}
	if e.is(stored) && e.contentID() == 0 {
		change.recordBytes = change.bytes
	}
	l.count += change.count
	l.bytes += change.bytes
	l.recordBytes += change.recordBytes
	return change
}

// usage is what the whole broker holds, in bytes.
type usage struct {
	index        int64
	cached       int64
	inMemory     int64 // the backlogs of queues whose policy is InMemory
	transactions int64
	waiting      int64 // sends that wait for room
	store        int64
	temp         int64
}

func (u *usage) add(q *queue, change backlog) {
	u.index += change.count * indexBytes
	u.store += change.recordBytes
	if q.isInMemory() {
		u.inMemory += change.bytes
	}
}

func (u *usage) addContent(c *content, sign int64) {
	size := sign * int64(c.size)
	if c.cached != nil {
		u.cached += size
	}
	switch {
	case c.record == 0:
	case c.persistent:
		u.store += size
	default:
		u.temp += size
	}
}
