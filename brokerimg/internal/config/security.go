package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

var securityPluginRules = x.All(
	authenticationRule,
	authorizationRule, // needs authenticationRule
	x.Refuse[draft]("not supported, and the broker will not run open in its place; use simpleAuthenticationPlugin",
		`<jaasAuthenticationPlugin> <jaasCertificateAuthenticationPlugin> <jaasDualAuthenticationPlugin>`),
)

// logins is a simpleAuthenticationPlugin while it is being read.
type logins struct {
	access.Logins
	allowAnonymous                bool
	anonymousUser, anonymousGroup string
}

var authenticationRule = x.Child("simpleAuthenticationPlugin", "Clients must log in: see [security](security.md).",
	func(d *draft) *logins {
		l := new(logins)
		d.Broker.Logins = &l.Logins // now, so that a fault in here is not also reported as its absence
		return l
	},
	func(_ *draft, l *logins, _ *x.Element) error {
		if l.allowAnonymous {
			l.Anonymous = &access.Identity{Name: cmp.Or(l.anonymousUser, "anonymous"), Groups: []string{cmp.Or(l.anonymousGroup, "anonymous")}}
		}
		return nil
	},
	x.Field("anonymousAccessAllowed", "Default `false`. Admits clients that give no name or password.", x.Bool,
		func(l *logins, on bool) { l.allowAnonymous = on }),
	x.Field("anonymousUser", "Default `anonymous`.", x.Name, func(l *logins, name string) { l.anonymousUser = name }),
	x.Field("anonymousGroup", "Default `anonymous`.", x.Name, func(l *logins, name string) { l.anonymousGroup = name }),
	x.Group("users", x.Child("authenticationUser", "", func(*logins) *access.User { return new(access.User) }, addUser,
		x.Field("username", "The name to log in with.", x.Name, func(u *access.User, name string) { u.Name = name }).Required(),
		x.Field("password", "Best a placeholder.", x.Verbatim, func(u *access.User, password string) { u.Password = password }).Required(),
		x.Field("groups", "Separated by commas.", commaList, func(u *access.User, groups []string) { u.Groups = groups }),
	).Repeated()),
)

func addUser(l *logins, user *access.User, _ *x.Element) error {
	switch {
	case slices.ContainsFunc(l.Users, func(other access.User) bool { return other.Name == user.Name }):
		return fmt.Errorf("the user %q is listed twice", user.Name)
	case strings.HasPrefix(user.Password, "ENC("):
		return errors.New("encrypted passwords are not supported; pass secrets in the environment")
	}
	l.Users = append(l.Users, *user)
	return nil
}

func commaList(text string) ([]string, error) {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items, nil
}

// grant is an authorizationEntry, which may cover several patterns.
type grant struct {
	access.Grants
	covers destinations
}

var authorizationRule = x.Child("authorizationPlugin", "Says what each group may do: see [security](security.md).",
	func(*draft) *access.Rules { return new(access.Rules) },
	func(d *draft, rules *access.Rules, _ *x.Element) error {
		if d.Broker.Logins == nil {
			return errors.New("needs a simpleAuthenticationPlugin, or no client is in any group")
		}
		d.Broker.Rules = rules
		return nil
	},
	x.Group("map", x.Group("authorizationMap",
		x.Group("authorizationEntries", grantRule("authorizationEntry", "Rights add up over entries; what none grants is denied.",
			func(rules *access.Rules, g *grant) error {
				if len(g.covers) == 0 {
					return errNoDestination
				}
				return addGrant(rules, g.Grants, g.covers)
			}, destinationAttributes("Names or patterns, separated by commas.", func(g *grant) *destinations { return &g.covers }),
		).Repeated()),
		x.Group("defaultEntry", grantRule("authorizationEntry", "Covers every queue and topic.",
			func(rules *access.Rules, g *grant) error { return addGrant(rules, g.Grants, everything) })),
		x.Group("tempDestinationAuthorizationEntry", grantRule("tempDestinationAuthorizationEntry",
			"Covers temporary destinations, which are open to all without it.",
			func(rules *access.Rules, g *grant) error {
				rules.Temporary = &g.Grants
				return nil
			})),
	), x.Refuse[access.Rules](notSupported, "<cachedLDAPAuthorizationMap> <lDAPAuthorizationMap> <simpleAuthorizationMap> <bean>")).Required(),
)

func addGrant(rules *access.Rules, grants access.Grants, patterns destinations) error {
	for _, pattern := range patterns {
		rules.Entries = append(rules.Entries, access.Entry{Pattern: pattern, Grants: grants})
	}
	return nil
}

func grantRule(name, doc string, add func(*access.Rules, *grant) error, more ...x.Rule[grant]) x.Rule[access.Rules] {
	right := func(name, doc string, right access.Right) x.Rule[grant] {
		return x.Field(name, doc, commaList, func(g *grant, groups []string) { g.Grants[right] = groups })
	}
	return x.Child(name, doc, func(*access.Rules) *grant { return new(grant) },
		func(rules *access.Rules, g *grant, _ *x.Element) error { return add(rules, g) },
		x.All(more...),
		right("read", "The groups that may consume and browse; `*` is any.", access.Read),
		right("write", "The groups that may send.", access.Write),
		right("admin", "The groups that may create a queue or temporary destination.", access.Create),
	)
}
