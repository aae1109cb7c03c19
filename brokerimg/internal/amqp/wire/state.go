package wire

// State is the state of a delivery. The zero value is none.
type State struct {
	// Outcome is Absent, Accepted, Rejected, Released, Modified or Declared.
	Outcome Descriptor
	Error   *Error // of Rejected
	// TxnID names the transaction that was Declared, or the one that a Transactional outcome is part of.
	TxnID                     string
	Transactional             bool
	Failed, UndeliverableHere bool // of Modified
}

func (s *State) decode(d *Decoder) {
	descriptor := d.Descriptor()
	if descriptor != transactionalState {
		s.decodeOutcome(d, descriptor)
		return
	}
	defer d.Leave(d.EnterList())
	s.Transactional, s.TxnID = true, d.Require("txn-id").Text()
	s.decodeOutcome(d, d.Descriptor())
}

func (s *State) decodeOutcome(d *Decoder, outcome Descriptor) {
	if outcome == Absent {
		return
	}
	defer d.Leave(d.EnterList())
	switch s.Outcome = outcome; outcome {
	case Accepted, Released:
	case Received:
		s.Outcome = Absent // only progress
	case Rejected:
		s.Error = decodeError(d)
	case Modified:
		s.Failed, s.UndeliverableHere = d.Bool(), d.Bool()
	case Declared:
		s.TxnID = d.Text()
	default:
		d.Fail("unknown delivery state %#x", uint64(outcome))
	}
}

func (s *State) encode(e *Encoder) {
	if s.Transactional {
		defer e.End(e.Describe(transactionalState).List())
		e.Text(Binary, s.TxnID)
	}
	switch s.Outcome {
	case Absent:
		e.Null()
	case Rejected:
		defer e.End(e.Describe(Rejected).List())
		s.Error.encode(e)
	case Modified:
		defer e.End(e.Describe(Modified).List())
		e.Bool(s.Failed)
		e.Bool(s.UndeliverableHere)
	case Declared:
		defer e.End(e.Describe(Declared).List())
		e.Text(Binary, s.TxnID)
	default:
		e.Describe(s.Outcome).fixed(List0, 0, 0)
	}
}
