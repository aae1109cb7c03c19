package evidence

import (
	"encoding/json/jsontext"
	"html"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/magiconair/properties"
)

var (
	propertiesName = regexp.MustCompile(`(?i)\.properties$`)
	// These map each user to a password: JAAS's users.properties and artemis-users.properties, and JMX's password file.
	userTableName = regexp.MustCompile(`(?i)users[^/]*\.properties$|jmx[^/]*\.password$`)
	// Jetty's realm maps each user to "password, role, ...".
	realmName = regexp.MustCompile(`(?i)realm[^/]*\.properties$`)
	// These map each group to its users, so a group's name says nothing about its value.
	groupTableName = regexp.MustCompile(`(?i)(groups|roles)\.properties$`)
	// In login.config, ActiveMQ's and Artemis's PropertiesLoginModule name their user table.
	jaasUserFileOption = regexp.MustCompile(`jaas\.properties\.user\s*=\s*"([^"]+)"`)

	// Prose would yield words that are no passwords, and mask them in every log.
	comment = regexp.MustCompile(`(?m)(?s:<!--.*?-->)|^\s*[#;%].*`)
	// As in `default_pass = x` and `requirepass x`.
	settingLine = regexp.MustCompile(`(?m)^[ \t]*([\w.-]+)(?:[ \t]*=[ \t]*|[ \t]+)(?:"(.*)"|'(.*)'|(\S+))[ \t\r]*$`)
	// As in <password>x</password> and Spring's <property name="password" value="x"/>.
	settingElement = regexp.MustCompile(`<([\w.-]+)>\s*([^<]*?)\s*</|name="([\w.-]+)"\s+value="([^"]*)"`)
	// As in {default_pass, <<"x">>}, in RabbitMQ's advanced.config.
	erlangTuple = regexp.MustCompile(`\{\s*(\w+)\s*,\s*(?:<<)?"([^"]*)"`)
)

// findJAASUserFiles returns the base names of the user tables that any login.config refers to.
func findJAASUserFiles(files []settingsFile) (names []string) {
	for _, file := range files {
		for _, match := range jaasUserFileOption.FindAllStringSubmatch(file.text, -1) {
			names = append(names, path.Base(match[1]))
		}
	}
	return names
}

func (f settingsFile) findPasswords(jaasUserFiles []string) (passwords []string) {
	isJAASUserFile := slices.ContainsFunc(f.names, func(name string) bool { return slices.Contains(jaasUserFiles, path.Base(name)) })
	switch {
	case f.hasName(groupTableName):
	case isJAASUserFile || f.hasName(userTableName) || f.hasName(realmName):
		passwords = findPasswordsInUserTable(f.text, f.hasName(realmName))
	case jsontext.Value(f.text).IsValid():
		passwords = findPasswordsInJSON(f.text)
	default:
		passwords = passwordsInSettings(f.text)
		if f.hasName(propertiesName) { // A value may have spaces, escapes and continuation lines.
			for name, value := range parseProperties(f.text) {
				if isPassword(name, value) {
					passwords = append(passwords, value)
				}
			}
		}
	}
	return slices.DeleteFunc(passwords, isPlaceholder)
}

func isPlaceholder(value string) bool { return strings.HasPrefix(value, "${") }

// parseProperties loses only the malformed lines of a file that does not parse as a whole.
func parseProperties(text string) map[string]string {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes([]byte(text))
	if err == nil {
		return parsed.Map()
	}
	values := map[string]string{}
	for line := range strings.Lines(text) {
		parsed, err := loader.LoadBytes([]byte(line))
		if err == nil {
			maps.Copy(values, parsed.Map())
		}
	}
	return values
}

// findPasswordsInUserTable omits a password that is also a user's name, as in the stock
// admin=admin. Masking it would remove the name from every log.
func findPasswordsInUserTable(text string, hasRoles bool) (passwords []string) {
	table := parseProperties(text)
	for _, password := range table {
		if hasRoles {
			password, _, _ = strings.Cut(password, ",")
		}
		password = strings.TrimSpace(password)
		if _, isUserName := table[password]; !isUserName && !harmlessValue.MatchString(password) {
			passwords = append(passwords, password)
		}
	}
	return passwords
}

// findPasswordsInJSON takes valid JSON, and decodes its escapes.
func findPasswordsInJSON(text string) (passwords []string) {
	decoder := jsontext.NewDecoder(strings.NewReader(text))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return passwords
		}
		if kind := token.Kind(); kind != '"' && kind != '0' {
			continue
		}
		value := token.String()
		// In an object, names and values alternate.
		if parent, tokenCount := decoder.StackIndex(decoder.StackDepth()); parent == '{' && tokenCount%2 == 1 {
			continue
		}
		if isPassword(decoder.StackPointer().LastToken(), value) {
			passwords = append(passwords, value)
		}
		passwords = append(passwords, passwordsInText(value)...)
	}
}

func passwordsInSettings(text string) []string {
	text = comment.ReplaceAllString(text, "")
	passwords := passwordsInText(text)
	addIfPassword := func(name, value string) {
		if isPassword(name, value) {
			passwords = append(passwords, value)
		}
	}
	for _, m := range settingLine.FindAllStringSubmatch(text, -1) {
		addIfPassword(m[1], m[2]+m[3]+m[4])
	}
	for _, m := range settingElement.FindAllStringSubmatch(text, -1) {
		addIfPassword(m[1]+m[3], m[2]+m[4])
	}
	for _, m := range erlangTuple.FindAllStringSubmatch(text, -1) {
		addIfPassword(m[1], m[2])
	}
	passwords = slices.DeleteFunc(passwords, isPlaceholder)
	for _, password := range slices.Clone(passwords) {
		passwords = append(passwords, html.UnescapeString(password)) // As XML means it.
	}
	return passwords
}
