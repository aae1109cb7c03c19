package openwire

import (
	"errors"
	"fmt"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	wire "github.com/mqchaos/mqchaos/internal/openwire"
)

// maxExceptionRunes keeps an error that quotes the client within a text field.
const maxExceptionRunes = 4096

// A jmsError names its own class of JMS exception.
type jmsError struct {
	class string
	error
}

var jmsClasses = map[broker.Code]string{
	broker.NotFound:   "InvalidDestinationException",
	broker.NoRoom:     "ResourceAllocationException",
	broker.RolledBack: "TransactionRolledBackException",
}

func (c *conn) exception(err error) wire.Exception {
	class := c.jmsPackage + "JMSException"
	code := broker.CodeOf(err)
	if named, ok := errors.AsType[jmsError](err); ok {
		class = c.jmsPackage + named.class
	} else if name, ok := jmsClasses[code]; ok {
		class = c.jmsPackage + name
	} else if code == broker.Forbidden {
		class = "java.lang.SecurityException" // on which a failover client stops trying
	}
	return wire.Exception{Class: class, Message: fmt.Sprintf("%.*s", maxExceptionRunes, err)}
}
