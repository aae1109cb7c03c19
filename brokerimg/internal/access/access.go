// Package access says who a client is and what it may do, as ActiveMQ's simpleAuthenticationPlugin and
// authorizationPlugin do. It is pure: the broker asks, and enforces the answer on every protocol.
package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// Identity is a client that has logged in.
type Identity struct {
	Name   string
	Groups []string
}

// User is an identity and its password.
type User struct {
	Identity
	Password string
}

// Logins lists who may connect. A nil *Logins admits everyone, into no group.
type Logins struct {
	Users []User
	// Anonymous, if set, is who a client is that gives no name or password.
	Anonymous *Identity
}

// Authenticate returns the client's identity. The error does not say which half was wrong.
func (l *Logins) Authenticate(name, password string) (Identity, error) {
	switch {
	case l == nil:
		return Identity{Name: name}, nil
	case l.Anonymous != nil && name == "" && password == "":
		return *l.Anonymous, nil
	}
	given := sha256.Sum256([]byte(password)) // so that the comparison does not show the length
	for _, user := range l.Users {
		if want := sha256.Sum256([]byte(user.Password)); subtle.ConstantTimeCompare(given[:], want[:]) == 1 && user.Name == name {
			return user.Identity, nil
		}
	}
	return Identity{}, fmt.Errorf("User name [%.256s] or password is invalid.", name) //nolint:staticcheck // ActiveMQ's wording
}

// Find returns the identity of that name, if one can log in.
func (l *Logins) Find(name string) (Identity, bool) {
	if l == nil {
		return Identity{}, false
	}
	if i := slices.IndexFunc(l.Users, func(user User) bool { return user.Name == name }); i >= 0 {
		return l.Users[i].Identity, true
	}
	if l.Anonymous != nil && l.Anonymous.Name == name {
		return *l.Anonymous, true
	}
	return Identity{}, false
}

// Right is something that may be done to a destination.
type Right uint8

// The rights.
const (
	Read Right = iota
	Write
	Create
)

// String returns the verb of ActiveMQ's error text.
func (r Right) String() string {
	return [...]string{Read: "read from", Write: "write to", Create: "create"}[r]
}

// Grants lists, for each right, the groups that have it. "*" is any group.
type Grants [3][]string

func (g *Grants) allow(who Identity, right Right) bool {
	return slices.ContainsFunc(g[right], func(group string) bool { return group == "*" || slices.Contains(who.Groups, group) })
}

// Entry grants rights on the destinations that match a pattern.
type Entry struct {
	Pattern message.Destination
	Grants
}

// Rules say what each group may do. Rights add up over entries, and what none grants is denied. A nil
// *Rules allows everything.
type Rules struct {
	Entries []Entry
	// Temporary covers temporary destinations, which are open to all without it.
	Temporary *Grants
}

// Allow reports whether who has the right on d or, if d is a pattern, on all that it could match.
func (r *Rules) Allow(who Identity, right Right, d message.Destination) bool {
	switch {
	case r == nil:
		return true
	case d.Kind.IsTemporary():
		return r.Temporary == nil || r.Temporary.allow(who, right)
	}
	return slices.ContainsFunc(r.Entries, func(e Entry) bool { return covers(e.Pattern, d) && e.allow(who, right) })
}

// AllowPart reports whether who has the right on all that a pattern could match, or on a part of that.
func (r *Rules) AllowPart(who Identity, right Right, pattern message.Destination) bool {
	return r.Allow(who, right, pattern) ||
		slices.ContainsFunc(r.Entries, func(e Entry) bool { return pattern.Matches(e.Pattern) && e.allow(who, right) })
}

// AllowByName reports whether an entry lets who read d and spells out part of d's name past its first
// skip segments. Such an entry was written with that part in mind.
func (r *Rules) AllowByName(who Identity, d message.Destination, skip int) bool {
	return slices.ContainsFunc(r.Entries, func(e Entry) bool {
		segments := strings.Split(e.Pattern.Name, ".")
		literal := slices.ContainsFunc(segments[min(skip, len(segments)):], func(s string) bool { return s != "*" && s != ">" })
		return literal && covers(e.Pattern, d) && e.allow(who, Read)
	})
}

// covers is Matches, but for d's own ">", which stands for more than any one segment does.
func covers(pattern, d message.Destination) bool {
	granted := strings.Split(pattern.Name, ".")
	if open := slices.Index(strings.Split(d.Name, "."), ">"); open >= 0 && !slices.Contains(granted[:min(open+1, len(granted))], ">") {
		return false
	}
	return pattern.Matches(d)
}
