// Package xmlconf reads XML configuration against a table of rules. The same table writes the
// reference page, so the two cannot disagree.
//
// Nothing in a file is passed over in silence: each setting ends as a Finding that is honoured,
// ignored or refused, and whatever the table does not name is refused. Findings give names and not
// values, so they cannot show a password; only the parsers of numbers and keywords quote their input.
// Names are matched without their namespace.
package xmlconf

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits past which a file is refused.
const (
	MaxFileBytes = 4 << 20
	MaxNesting   = 64
)

// Document is a file and what has been found in it so far.
type Document struct {
	Root *Element
	// Lookup resolves ${name} in the values that rules read. With none, they are read as written.
	Lookup Lookup
	// Inert names the attributes that any element may have, and that mean nothing.
	Inert []string

	file     string
	findings Findings
	refusals int
	table    *entry
}

// Element is an XML element. Its values are as written, with placeholders unresolved.
type Element struct {
	Name       string
	Line       int // where its start tag begins
	Attributes []Attribute
	Children   []*Element
	Text       string // trimmed

	document *Document
}

// Attribute is an XML attribute other than a namespace declaration or a schema location.
type Attribute struct{ Name, Value string }

// Attribute returns the named attribute as written, and whether there is one.
func (e *Element) Attribute(name string) (string, bool) {
	for _, a := range e.Attributes {
		if a.Name == name {
			return a.Value, true
		}
	}
	return "", false
}

// ReadText returns a file in UTF-8, decoded as its byte order mark says or else as given.
func ReadText(path string, otherwise encoding.Encoding) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(otherwise.NewDecoder())), MaxFileBytes+1))
	if len(text) > MaxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d bytes", path, MaxFileBytes)
	}
	return text, err
}

// Open parses a file. One that cannot be read has no Root, and a refusal among its findings.
func Open(path string) *Document {
	d := &Document{file: path}
	text, err := ReadText(path, encoding.Nop)
	if err != nil {
		d.note(0, Refused, "", err.Error())
		return d
	}
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return input, nil // the declaration was legible, so the text is decoded already
		}
		return charset.NewReaderLabel(label, input)
	}
	var top Element
	switch err := d.readContent(decoder, &top, 0); {
	case !errors.Is(err, io.EOF):
		line, _ := decoder.InputPos()
		d.note(line, Refused, "", "malformed XML: "+syntaxCause(err))
	case len(top.Children) != 1 || top.Text != "":
		d.note(1, Refused, "", "malformed XML: the file must hold one root element, and only comments beside it")
	default:
		d.Root = top.Children[0]
	}
	return d
}

// readContent fills in an element's children and text, up to its end tag.
func (d *Document) readContent(decoder *xml.Decoder, e *Element, depth int) error {
	if depth > MaxNesting {
		return fmt.Errorf("elements nest more than %d deep", MaxNesting)
	}
	var text []byte
	defer func() { e.Text = string(bytes.TrimSpace(text)) }()
	for {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			child := &Element{Name: token.Name.Local, Line: line, Attributes: attributes(token), document: d}
			e.Children = append(e.Children, child)
			if err := d.readContent(decoder, child, depth+1); err != nil {
				return err
			}
		case xml.CharData:
			text = append(text, token...)
		case xml.EndElement:
			return nil
		}
	}
}

func attributes(start xml.StartElement) []Attribute {
	var kept []Attribute
	for _, a := range start.Attr {
		if a.Name.Space != "xmlns" && a.Name.Local != "xmlns" && !strings.HasSuffix(strings.ToLower(a.Name.Local), "schemalocation") {
			kept = append(kept, Attribute{a.Name.Local, a.Value})
		}
	}
	return kept
}

// syntaxCause rewords the decoder's errors that quote the file, since an unescaped password is the
// likeliest thing to cause them.
func syntaxCause(err error) string {
	syntax, ok := errors.AsType[*xml.SyntaxError](err)
	switch {
	case !ok:
		return err.Error()
	case strings.HasPrefix(syntax.Msg, "invalid character entity"):
		return "& must be written &amp;"
	case strings.HasPrefix(syntax.Msg, "invalid XML name"):
		return "invalid name, or a quote or < that is not escaped"
	default:
		return syntax.Msg
	}
}
