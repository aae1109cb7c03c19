package evidence

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mqchaos/mqchaos/harness/report"
)

const (
	// Mask stands in for a password.
	Mask = "[redacted]"
	// A shorter password is masked only as a whole word, or nothing would stay legible.
	minEmbeddedLength = 4
)

var (
	secretName = regexp.MustCompile(`(?i)pass(w|phrase|code|$|[_.-])|[_.-]pwd?$|secret|token|credential|cookie|(api|access|[_.-])key$|auth$`)
	// These say where a secret is, whose it is or whether one is needed, and are none themselves.
	harmlessName  = regexp.MustCompile(`(?i)[_.-](file|path|dir|user|login)$|username$`)
	harmlessValue = regexp.MustCompile(`(?i)^(|0|1|true|false|yes|no|on|off|none)$`)

	// It reaches to the last @, since people leave those in passwords unescaped.
	urlPassword = regexp.MustCompile(`(://[^\s:/@]*:)(\S+)@`)
	// This one finds each password in a list of URLs.
	listedURLPassword = regexp.MustCompile(`(://[^\s:/@]*:)([^\s/@]+)@`)
	// As in -Dstore.password=x, ?password=x&…, "password": "x" and --requirepass x.
	setting = regexp.MustCompile(`(?:([\w.-]+)["']?(?:=|: *)|(--[\w.-]+) +)(?:"([^"]*)"|'([^']*)'|([^\s&;"'-][^\s&;]*))`)
)

// Secrets masks passwords. It never changes, and its zero value masks only those in URLs.
type Secrets struct {
	values   []string
	embedded *strings.Replacer
	words    *regexp.Regexp
}

// With returns secrets that mask the passwords too, in the spellings that logs give them.
func (s *Secrets) With(passwords ...string) *Secrets {
	values := slices.DeleteFunc(slices.Concat(s.values, passwords), func(v string) bool { return v == "" })
	var all []string
	for _, value := range values {
		all = append(all, spellings(value)...)
	}
	// The longest comes first, in case another is its beginning.
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs, words []string
	for _, spelling := range slices.Compact(all) {
		if len(spelling) >= minEmbeddedLength {
			pairs = append(pairs, spelling, Mask)
		} else if spelling != "" {
			words = append(words, wholeWord(spelling))
		}
	}
	next := &Secrets{values: values, embedded: strings.NewReplacer(pairs...)}
	if len(words) > 0 {
		next.words = regexp.MustCompile(strings.Join(words, "|"))
	}
	return next
}

var beginsWord, endsWord = regexp.MustCompile(`^\w`), regexp.MustCompile(`\w$`)

func wholeWord(word string) string {
	pattern := regexp.QuoteMeta(strings.ToValidUTF8(word, "\uFFFD"))
	if beginsWord.MatchString(word) {
		pattern = `\b` + pattern
	}
	if endsWord.MatchString(word) {
		pattern += `\b`
	}
	return pattern
}

func spellings(value string) []string {
	asJSON, _ := json.Marshal(value) // Cannot fail for a string.
	asGo := strconv.Quote(value)
	all := []string{
		value, string(asJSON[1 : len(asJSON)-1]), asGo[1 : len(asGo)-1], html.EscapeString(value),
		url.QueryEscape(value), url.PathEscape(value), base64.RawStdEncoding.EncodeToString([]byte(value)),
	}
	for line := range strings.Lines(value) { // Logs are masked a line at a time.
		all = append(all, strings.TrimSpace(line))
	}
	return all
}

// Redact masks every known password in text, and the password of any URL.
func (s *Secrets) Redact(text string) string {
	if s.embedded != nil {
		text = s.embedded.Replace(text)
	}
	if s.words != nil {
		text = s.words.ReplaceAllLiteralString(text, Mask)
	}
	if strings.Contains(text, "://") {
		text = urlPassword.ReplaceAllString(text, "${1}"+Mask+"@")
	}
	return text
}

// RedactRun masks the free text of a run that did not come through its history.
func (s *Secrets) RedactRun(run report.Run) report.Run {
	run.Error, run.Command, run.Notes = s.Redact(run.Error), slices.Clone(run.Command), slices.Clone(run.Notes)
	for _, texts := range [][]string{run.Command, run.Notes} {
		for i, text := range texts {
			texts[i] = s.Redact(text)
		}
	}
	return run
}

// PasswordsInEnv finds the passwords among NAME=value pairs, by name or within the value.
func PasswordsInEnv(env []string) (passwords []string) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if isPassword(name, value) {
			passwords = append(passwords, value)
		}
		passwords = append(passwords, passwordsInText(value)...)
	}
	return passwords
}

// PasswordsInCommand finds the passwords among the words of a command.
func PasswordsInCommand(words []string) (passwords []string) {
	for i, word := range words {
		if strings.HasPrefix(word, "-") && !strings.Contains(word, "=") && i+1 < len(words) && isPassword(word, words[i+1]) {
			passwords = append(passwords, words[i+1])
		}
		passwords = append(passwords, passwordsInText(word)...)
	}
	return passwords
}

func passwordsInText(text string) (passwords []string) {
	for _, match := range slices.Concat(urlPassword.FindAllStringSubmatch(text, -1), listedURLPassword.FindAllStringSubmatch(text, -1)) {
		decoded, _ := url.PathUnescape(match[2]) // Empty if it was not encoded.
		passwords = append(passwords, match[2], decoded)
	}
	// A setting's value may hold further settings, as a URL's query does.
	for at := setting.FindStringSubmatchIndex(text); at != nil; at = setting.FindStringSubmatchIndex(text) {
		name, value := string(setting.ExpandString(nil, "$1$2", text, at)), string(setting.ExpandString(nil, "$3$4$5", text, at))
		if isPassword(name, value) {
			passwords = append(passwords, value)
		}
		text = text[max(at[3], at[5]):]
	}
	return passwords
}

func isPassword(name, value string) bool {
	return secretName.MatchString(name) && !harmlessName.MatchString(name) && !harmlessValue.MatchString(value)
}
