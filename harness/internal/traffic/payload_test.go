package traffic

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/client"
)

func TestTemplatesReplaceOnlyTheirPlaceholders(t *testing.T) {
	const literal = `$HOME %d $(id) \n {"a":{"b":1}} `
	payload := Payload{Body: literal + "{{id}}", Headers: map[string]string{"order": "{{uuid}}"}, IDFrom: "header:order"}
	assert.NilError(t, payload.ValidatePayload())
	message := client.Message{Properties: map[string]string{}}
	payload.fill(&message, 42)
	assert.Equal(t, string(message.Body), literal+"42")
	assert.Equal(t, message.Properties["order"], "00000000-0000-4000-8000-000000000042")
	id, err := payload.findID(message)
	assert.NilError(t, err)
	assert.Equal(t, id, uint64(42))
}

func TestIDFromJSON(t *testing.T) {
	const body = `{"id": 7, "order": {"ref": "order-8", "lines": [{"id": 9007199254740993}], "none": null}}`
	for path, want := range map[string]uint64{"id": 7, "$.order.ref": 8, "order.lines.0.id": 9007199254740993} {
		id, err := Payload{IDFrom: "json:" + path}.findID(client.Message{Body: []byte(body)})
		assert.NilError(t, err)
		assert.Equal(t, id, want)
	}
	for path, want := range map[string]string{
		"order.id": `has no "id"`, "order.lines.1": `has no "1"`, "id.id": `has no "id"`,
		"order": "does not end in an id", "order.none": "does not end in an id",
	} {
		_, err := Payload{IDFrom: "json:" + path}.findID(client.Message{Body: []byte(body)})
		assert.ErrorContains(t, err, want)
	}
	_, err := Payload{IDFrom: "json:id"}.findID(client.Message{Body: []byte("<id>7</id>")})
	assert.ErrorContains(t, err, `not JSON: "<id>7</id>"`)
}

func TestBadPayloadsAreRefused(t *testing.T) {
	for want, payload := range map[string]Payload{
		"has {{.ID}}":              {Body: "{{.ID}}"},
		"no NUL":                   {Body: "a\x00b"},
		"sets itself":              {Headers: map[string]string{"receipt": "1"}},
		"must be 1 to 128":         {Headers: map[string]string{"a\nb": "1"}},
		"header:NAME or json:PATH": {IDFrom: "xml:id"},
	} {
		assert.ErrorContains(t, payload.ValidatePayload(), want)
	}
}
