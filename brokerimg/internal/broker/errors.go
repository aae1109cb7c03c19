package broker

import (
	"errors"
	"fmt"
)

// Code classifies a refusal, so that each protocol can pick its own error for it.
type Code uint8

// The reasons for a refusal.
const (
	Invalid     Code = iota + 1 // the request makes no sense
	NotFound                    // no such temporary destination or durable subscription
	InUse                       // a client id, subscription or temporary destination is taken
	NoRoom                      // a resource limit
	Forbidden                   // a failed login, or a right that the user lacks
	RolledBack                  // the transaction did not commit
	Unavailable                 // the job store cannot be used
)

// Error is a definite refusal: the request had no effect, and never will. Where the outcome is in
// doubt the broker gives no answer at all, or an error of another type.
type Error struct {
	Code Code
	Text string
}

func (e *Error) Error() string { return e.Text }

// CodeOf returns the code of a refusal, and 0 for any other error.
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return 0
}

func refuse(code Code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// ErrWithdrawn means that a delivery is no longer to be sent: its consumer has closed, or a message
// that it was to browse has been consumed.
var ErrWithdrawn = errors.New("delivery withdrawn")
