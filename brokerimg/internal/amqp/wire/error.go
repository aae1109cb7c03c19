package wire

import (
	"fmt"
	"strings"
)

// Condition is the symbol that classifies an error.
type Condition string

// The conditions that a broker reports.
const (
	DecodeError           Condition = "amqp:decode-error"
	FrameSizeTooSmall     Condition = "amqp:frame-size-too-small"
	IllegalState          Condition = "amqp:illegal-state"
	InternalError         Condition = "amqp:internal-error"
	InvalidField          Condition = "amqp:invalid-field"
	NotFound              Condition = "amqp:not-found"
	NotImplemented        Condition = "amqp:not-implemented"
	ResourceLimitExceeded Condition = "amqp:resource-limit-exceeded"
	ResourceLocked        Condition = "amqp:resource-locked"
	UnauthorizedAccess    Condition = "amqp:unauthorized-access"
	ConnectionForced      Condition = "amqp:connection:forced"
	FramingError          Condition = "amqp:connection:framing-error"
	HandleInUse           Condition = "amqp:session:handle-in-use"
	UnattachedHandle      Condition = "amqp:session:unattached-handle"
	MessageSizeExceeded   Condition = "amqp:link:message-size-exceeded"
	TransferLimitExceeded Condition = "amqp:link:transfer-limit-exceeded"
	UnknownTransaction    Condition = "amqp:transaction:unknown-id"

	// Failed is ActiveMQ's generic condition. It also rejects a commit that was rolled back, because Qpid JMS
	// 2.10.0 (AmqpTransactionCoordinator) reports amqp:transaction:rollback, and only that, as in doubt.
	Failed Condition = "failed"
)

// maxDescriptionBytes lets any frame that carries an error fit MinFrameBytes.
const maxDescriptionBytes = 360

// Error is an AMQP error.
type Error struct {
	Condition   Condition
	Description string
	// Field, if set, names the invalid field in the error's info.
	Field string
}

// Errorf returns an error with a formatted description.
func Errorf(condition Condition, format string, args ...any) *Error {
	return &Error{Condition: condition, Description: fmt.Sprintf(format, args...)}
}

func (x *Error) Error() string { return string(x.Condition) + ": " + x.Description }

func decodeError(d *Decoder) *Error {
	switch d.Descriptor() {
	case Absent:
		return nil
	case errorList:
		defer d.Leave(d.EnterList())
		return &Error{Condition: Condition(d.Text()), Description: d.Text()}
	default:
		d.Fail("expected an error")
		return nil
	}
}

func (x *Error) encode(e *Encoder) {
	if x == nil {
		e.Null()
		return
	}
	defer e.End(e.Describe(errorList).List())
	e.Text(Symbol, string(x.Condition))
	e.Text(String, strings.ToValidUTF8(x.Description[:min(len(x.Description), maxDescriptionBytes)], ""))
	if x.Field != "" {
		defer e.End(e.Map())
		e.Text(Symbol, "invalid-field")
		e.Text(Symbol, x.Field)
	}
}
