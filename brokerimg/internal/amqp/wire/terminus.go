package wire

// UnsettledState is the highest durability of a terminus; 0 is none.
const UnsettledState = 2

// Terminus is the source or target of a link.
type Terminus struct {
	// Coordinator makes a target the transaction coordinator, which has only capabilities.
	Coordinator  bool
	Address      string
	Durability   uint32
	ExpiryPolicy string
	// Dynamic asks for a new node. With an address, it says that the node lives as long as the link.
	Dynamic      bool
	Capabilities []string

	// The rest belongs to a source.
	DistributionMode string
	// A filter is present if it has a key. Filters of other kinds are dropped.
	SelectorKey, Selector string
	NoLocalKey            string
	DefaultOutcome        State
	Outcomes              []string
}

func decodeTerminus(d *Decoder) *Terminus {
	kind := d.Descriptor()
	switch kind {
	case Absent:
		return nil
	case sourceList, targetList, coordinatorList:
	default:
		d.Fail("unknown kind of terminus %#x", uint64(kind))
	}
	defer d.Leave(d.EnterList())
	t := &Terminus{Coordinator: kind == coordinatorList}
	if !t.Coordinator {
		t.Address, t.Durability, t.ExpiryPolicy = d.Text(), d.Uint(), d.Text()
		d.Skip(1) // timeout
		t.Dynamic = d.Bool()
		d.Skip(1) // dynamic-node-properties
	}
	if kind == sourceList {
		t.DistributionMode = d.Text()
		t.decodeFilters(d)
		t.DefaultOutcome.decode(d)
		t.Outcomes = d.Symbols()
	}
	t.Capabilities = d.Symbols()
	return t
}

func (t *Terminus) decodeFilters(d *Decoder) {
	defer d.Leave(d.EnterMap())
	for d.More() {
		key, kind := d.Text(), Unknown
		if d.Peek() == Described {
			kind = d.Descriptor()
		}
		switch {
		case kind != selectorFilter && kind != noLocalFilter:
			d.Skip(1)
		case key == "":
			d.Fail("a filter has no name")
		case kind == noLocalFilter:
			t.NoLocalKey = key
			d.Skip(1)
		case t.SelectorKey != "":
			d.Fail("a source has more than one selector")
		default:
			t.SelectorKey, t.Selector = key, d.Text()
		}
	}
}

func (t *Terminus) encode(e *Encoder, kind Descriptor) {
	switch {
	case t == nil:
		e.Null()
		return
	case t.Coordinator:
		defer e.End(e.Describe(coordinatorList).List())
		e.Symbols(t.Capabilities)
		return
	}
	defer e.End(e.Describe(kind).List())
	e.TextOrNull(String, t.Address)
	e.Uint(t.Durability)
	e.TextOrNull(Symbol, t.ExpiryPolicy)
	e.Null() // timeout
	e.Bool(t.Dynamic)
	t.encodeNodeProperties(e)
	if kind == sourceList {
		e.TextOrNull(Symbol, t.DistributionMode)
		t.encodeFilters(e)
		t.DefaultOutcome.encode(e)
		e.Symbols(t.Outcomes)
	}
	e.Symbols(t.Capabilities)
}

func (t *Terminus) encodeNodeProperties(e *Encoder) {
	if !t.Dynamic {
		e.Null()
		return
	}
	defer e.End(e.Map())
	e.Text(Symbol, "lifetime-policy")
	e.Describe(deleteOnClose).fixed(List0, 0, 0)
}

func (t *Terminus) encodeFilters(e *Encoder) {
	if t.SelectorKey == "" && t.NoLocalKey == "" {
		e.Null()
		return
	}
	defer e.End(e.Map())
	if t.SelectorKey != "" {
		e.Text(Symbol, t.SelectorKey)
		e.Describe(selectorFilter).Text(String, t.Selector)
	}
	if t.NoLocalKey != "" {
		e.Text(Symbol, t.NoLocalKey)
		e.Describe(noLocalFilter).fixed(List0, 0, 0)
	}
}
