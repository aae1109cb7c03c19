package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

// loginVariables name the two halves of one of the official image's logins.
type loginVariables struct{ user, password string }

var (
	connectionVariables = loginVariables{"ACTIVEMQ_CONNECTION_USER", "ACTIVEMQ_CONNECTION_PASSWORD"}
	webVariables        = loginVariables{"ACTIVEMQ_WEB_USER", "ACTIVEMQ_WEB_PASSWORD"}
)

func (d *draft) applyLoginVariables(environment map[string]string) {
	d.applyLogin(environment, connectionVariables, d.addConnectionUser)
	d.applyLogin(environment, webVariables, func(user access.User) error {
		d.WebLogins = &access.Logins{Users: []access.User{user}}
		return nil
	})
	for _, name := range slices.Sorted(maps.Keys(environment)) {
		if !d.variables.used[name] && requestsLogin(name, environment[name]) {
			d.Findings.Add(name, d.checkForeignLogin(name))
		}
	}
}

func (d *draft) applyLogin(environment map[string]string, names loginVariables, addUser func(access.User) error) {
	name, password := environment[names.user], environment[names.password]
	switch {
	case name != "" && password != "":
		d.Findings.Add(names.user, addUser(access.User{Name: name, Password: password}))
	case name != "":
		d.Findings.Add(names.user, fmt.Errorf("is set, but %s is empty", names.password))
	case password != "":
		d.Findings.Add(names.password, fmt.Errorf("is set, but %s is empty", names.user))
	}
	d.variables.used[names.user], d.variables.used[names.password] = true, true
}

// addConnectionUser keeps the file's own users and rights.
func (d *draft) addConnectionUser(user access.User) error {
	if d.Broker.Logins == nil {
		d.Broker.Logins = new(access.Logins)
	}
	logins := d.Broker.Logins
	index := slices.IndexFunc(logins.Users, func(other access.User) bool { return other.Name == user.Name })
	switch {
	case logins.Anonymous != nil:
		return errors.New(`requires a login, but simpleAuthenticationPlugin has anonymousAccessAllowed="true"; remove one of them`)
	case index < 0:
		logins.Users = append(logins.Users, user)
	case logins.Users[index].Password != user.Password:
		return fmt.Errorf("simpleAuthenticationPlugin lists this user with a password other than %s", connectionVariables.password)
	}
	return nil
}

// Other images have no common list of variables, so these match by form.
var (
	credentialVariable = regexp.MustCompile(`^(ACTIVEMQ|AMQ|ARTEMIS)_((\w+_)?(USER|USERNAME|LOGIN|PASS|PASSWORD|CREDENTIALS)(_FILE)?|USERS(_\w+)?)$`)
	requireVariable    = regexp.MustCompile(`^(ACTIVEMQ|AMQ|ARTEMIS)_(\w+_)?(AUTH|AUTHENTICATION|SECURITY|REQUIRE_LOGIN|(DISALLOW|DISABLE)_ANONYMOUS\w*)(_ENABLED?)?$`)
	allowVariable      = regexp.MustCompile(`^((ACTIVEMQ|AMQ|ARTEMIS)_\w*ANONYMOUS\w*|(ACTIVEMQ_)?DISABLE_(AUTH|AUTHENTICATION|SECURITY)|ANONYMOUS_LOGIN)$`)
)

func requestsLogin(name, value string) bool {
	enabled, err := x.Bool(value)
	switch {
	case value == "", name == "ACTIVEMQ_USER": // The start script's operating system account.
		return false
	case allowVariable.MatchString(name) && !strings.Contains(name, "DISALLOW_ANONYMOUS") && !strings.Contains(name, "DISABLE_ANONYMOUS"):
		return !enabled
	case requireVariable.MatchString(name):
		return enabled || err != nil
	default:
		return credentialVariable.MatchString(name)
	}
}

// checkForeignLogin refuses a variable unless the ports that it would protect require a login anyway.
func (d *draft) checkForeignLogin(name string) error {
	const advice = "requests a login that mqbroker does not implement, so %s would be open; set %s and %s, or unset it"
	webOnly := strings.Contains(name, "_WEB") || strings.Contains(name, "_CONSOLE")
	switch {
	case strings.Contains(name, "_JMX_"):
		return x.Skip(noJMX)
	case !webOnly && (d.Broker.Logins == nil || d.Broker.Logins.Anonymous != nil):
		return fmt.Errorf(advice, "the connectors", connectionVariables.user, connectionVariables.password)
	case d.WebLogins == nil && (webOnly || strings.Contains(name, "_ADMIN_")):
		return fmt.Errorf(advice, "the admin port", webVariables.user, webVariables.password)
	}
	return x.Skip("another image's variable; only the configured logins apply")
}

// replaceStockCredentials changes the values of the stock credentials.properties, as the official
// image's entry point does, so that the well-known login does not survive beside the requested one.
func (v *variables) replaceStockCredentials(values map[string]string) {
	name, _ := v.env(connectionVariables.user)
	if name == "" {
		return
	}
	if values["activemq.username"] == "system" {
		values["activemq.username"] = name
	}
	if values["activemq.password"] == "manager" {
		values["activemq.password"], _ = v.env(connectionVariables.password)
	}
}
