package traffic

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mqchaos/mqchaos/harness/client"
)

// A Payload makes the stream's messages ones that the user's own service accepts,
// and finds them again in what it sends on. The zero value does neither.
type Payload struct {
	// Body and the Headers' values are text in which {{id}} stands for the
	// message's id, and {{uuid}} for a UUID that ends in it. Nothing else is replaced.
	Body    string
	Headers map[string]string
	// IDFrom is "header:NAME", or "json:PATH" with dots between the keys and indexes.
	IDFrom string
}

const idMark, uuidMark = "{{id}}", "{{uuid}}"

var (
	placeholder = regexp.MustCompile(`\{\{[ .]*\w+ *\}\}`)
	headerName  = regexp.MustCompile(`^[\w.-]{1,128}$`)
	// STOMP has one name space for a message's headers and for the protocol's own.
	reservedHeader = regexp.MustCompile(`^(mqchaos.*|destination|receipt|transaction|persistent|content-length)$`)
	lastDigits     = regexp.MustCompile(`[0-9]+$`)
)

// ValidatePayload says what is wrong with the payload.
func (p Payload) ValidatePayload() error {
	problems := []error{validateTemplate("the body", p.Body)}
	for _, name := range slices.Sorted(maps.Keys(p.Headers)) {
		switch {
		case !headerName.MatchString(name):
			problems = append(problems, fmt.Errorf("the header name %q must be 1 to 128 letters, digits, dots, dashes or underscores", name))
		case reservedHeader.MatchString(name):
			problems = append(problems, fmt.Errorf("the header %s is one that mqchaos sets itself", name))
		}
		problems = append(problems, validateTemplate("the header "+name, p.Headers[name]))
	}
	if where, name, _ := strings.Cut(p.IDFrom, ":"); p.IDFrom != "" && (name == "" || where != "header" && where != "json") {
		problems = append(problems, fmt.Errorf("the id cannot come from %q; write header:NAME or json:PATH, as in json:order.id", p.IDFrom))
	}
	return errors.Join(problems...)
}

func validateTemplate(what, template string) error {
	switch {
	case len(template) > maxBodySize:
		return fmt.Errorf("%s is longer than %d bytes", what, maxBodySize)
	case !utf8.ValidString(template) || strings.ContainsRune(template, 0):
		return fmt.Errorf("%s must be UTF-8 text, with no NUL", what)
	}
	for _, mark := range placeholder.FindAllString(template, -1) {
		if mark != idMark && mark != uuidMark {
			return fmt.Errorf("%s has %s, but the only placeholders are %s and %s", what, mark, idMark, uuidMark)
		}
	}
	return nil
}

// fill gives a message the body and headers for an id.
func (p Payload) fill(message *client.Message, id uint64) {
	if p.Body == "" && len(p.Headers) == 0 {
		return
	}
	marks := strings.NewReplacer(idMark, strconv.FormatUint(id, 10), uuidMark, fmt.Sprintf("00000000-0000-4000-8000-%012d", id))
	if p.Body != "" {
		message.Body, message.Text = []byte(marks.Replace(p.Body)), true
	}
	for name, value := range p.Headers {
		message.Properties[name] = marks.Replace(value)
	}
}

// findID reads the id where IDFrom says.
func (p Payload) findID(m client.Message) (uint64, error) {
	where, name, _ := strings.Cut(p.IDFrom, ":")
	if where == "json" {
		value, err := jsonValue(m.Body, name)
		if err != nil {
			return 0, fmt.Errorf("%w: %.200q", err, m.Body)
		}
		return parseID(value)
	}
	value, has := m.Properties[name]
	if !has {
		return 0, fmt.Errorf("it has only the headers %q", slices.Sorted(maps.Keys(m.Properties)))
	}
	return parseID(value)
}

// parseID reads the digits that end a text, so that "order-7" and a {{uuid}} are ids too.
func parseID(text string) (uint64, error) {
	id, err := strconv.ParseUint(lastDigits.FindString(strings.TrimSpace(text)), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.100q does not end in an id", text)
	}
	return id, nil
}

// jsonValue returns a string's content, or else the JSON text, at a path.
func jsonValue(document json.RawMessage, path string) (string, error) {
	if !json.Valid(document) {
		return "", errors.New("its body is not JSON")
	}
	for step := range strings.SplitSeq(strings.TrimPrefix(path, "$."), ".") {
		var object map[string]json.RawMessage
		var array []json.RawMessage
		index, err := strconv.ParseUint(step, 10, 31)
		switch {
		case json.Unmarshal(document, &object) == nil && object[step] != nil:
			document = object[step]
		case err == nil && json.Unmarshal(document, &array) == nil && int(index) < len(array):
			document = array[index]
		default:
			return "", fmt.Errorf("its body has no %q", step)
		}
	}
	var text string
	if json.Unmarshal(document, &text) != nil {
		text = string(bytes.TrimSpace(document))
	}
	return text, nil
}
