package wire

// Control is a message to the transaction coordinator.
type Control struct {
	Kind Descriptor // Declare or Discharge
	// These belong to Discharge.
	TxnID string
	Fail  bool
}

// DecodeControl reads an encoded message. An error is an *Error.
func DecodeControl(encoded []byte) (c Control, err error) {
	d := NewDecoder(encoded)
	for d.Descriptor() != ValueSection && d.Err() == nil {
		d.Skip(1)
	}
	c.Kind = d.Descriptor()
	switch d.EnterList(); {
	case c.Kind == Discharge:
		c.TxnID, c.Fail = d.Require("txn-id").Text(), d.Bool()
	case c.Kind != Declare:
		d.Fail("a message to the coordinator must be a declare or a discharge")
	case d.Peek() != Null:
		return c, Errorf(NotImplemented, "the declare has a global id, and only local transactions are supported")
	}
	return c, d.Err()
}
