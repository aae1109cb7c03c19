// Package scenarios holds the stories that the project's broker, and real
// ActiveMQ, must live through: one file for each. docs/scenarios.md lists them.
//
// They build the images that they lack, and need only Docker. They run on
// mqbroker, or on ActiveMQ if MQCHAOS_BROKER=activemq.
package scenarios
