package admin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mqchaos/mqchaos/internal/version"
)

const (
	maxJolokiaBodyBytes = 64 << 10
	maxJolokiaRequests  = 256
	jolokiaProtocol     = "7.2"
)

type jolokiaRequest struct {
	Type      string         `json:"type"`
	MBean     string         `json:"mbean,omitempty"`
	Attribute attributeNames `json:"attribute,omitempty"`
	Operation string         `json:"operation,omitempty"`
	Path      string         `json:"path,omitempty"`
}

// attributeNames is a JSON string or array. A string selects a bare value, and an array an object.
type attributeNames json.RawMessage

func (a attributeNames) MarshalJSON() ([]byte, error) { return a, nil }

func (a *attributeNames) UnmarshalJSON(data []byte) error {
	*a = slices.Clone(data)
	return nil
}

// decodeNames returns no names if every attribute is requested.
func (a attributeNames) decodeNames() (names []string, isSingle bool, err error) {
	var name string
	switch {
	case len(a) == 0:
		return nil, false, nil
	case json.Unmarshal(a, &name) != nil:
		err = json.Unmarshal(a, &names)
		return names, false, err
	case name == "" || name == "*":
		return nil, false, nil
	}
	return []string{name}, true, nil
}

// jolokiaResponse carries its own status: Jolokia answers a failed request with HTTP 200.
type jolokiaResponse struct {
	Request   jolokiaRequest  `json:"request,omitzero"`
	Value     json.RawMessage `json:"value,omitempty"`
	ErrorType string          `json:"error_type,omitempty"`
	Error     string          `json:"error,omitempty"`
	Timestamp int64           `json:"timestamp,omitempty"`
	Status    int             `json:"status"`
}

func newJolokiaValue[T any](value T) jolokiaResponse {
	return jolokiaResponse{Value: encodeJSON(value), Timestamp: time.Now().Unix(), Status: http.StatusOK}
}

func newJolokiaError(status int, errorType, detail string) jolokiaResponse {
	return jolokiaResponse{ErrorType: errorType, Error: errorType + " : " + detail, Status: status}
}

func newArgumentError(detail string) jolokiaResponse {
	return newJolokiaError(http.StatusBadRequest, "java.lang.IllegalArgumentException", detail)
}

func writeJSON(w http.ResponseWriter, body json.RawMessage) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // The client has disconnected.
}

func (c console) serveJolokiaGet(w http.ResponseWriter, r *http.Request) {
	request := parseJolokiaPath(cmp.Or(r.URL.Query().Get("p"), r.PathValue("request")))
	writeJSON(w, executeRequest(request, listMBeans(c.options, c.readStats())))
}

// parseJolokiaPath reads TYPE/MBEAN/MEMBER/PATH, in which "!" escapes the next character.
func parseJolokiaPath(path string) jolokiaRequest {
	var segments [4][]byte
	index := 0
	path = strings.TrimPrefix(path, "/")
	for i := 0; i < len(path); i++ {
		if path[i] == '/' && index < len(segments)-1 {
			index++
			continue
		}
		if path[i] == '!' && i+1 < len(path) {
			i++
		}
		segments[index] = append(segments[index], path[i])
	}
	request := jolokiaRequest{Type: cmp.Or(string(segments[0]), "version"), MBean: string(segments[1]), Path: string(segments[3])}
	switch member := string(segments[2]); {
	case request.Type == "exec":
		request.Operation = member
	case strings.Contains(member, ","):
		request.Attribute = attributeNames(encodeJSON(strings.Split(member, ",")))
	case member != "":
		request.Attribute = attributeNames(encodeJSON(member))
	}
	return request
}

func (c console) serveJolokiaPost(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxJolokiaBodyBytes))
	isBulk := bytes.HasPrefix(bytes.TrimSpace(body), []byte("["))
	requests := make([]jolokiaRequest, 1)
	switch {
	case err != nil:
	case isBulk:
		err = json.Unmarshal(body, &requests)
	default:
		err = json.Unmarshal(body, &requests[0])
	}
	if err == nil && len(requests) > maxJolokiaRequests {
		err = fmt.Errorf("a bulk request may have %d requests", maxJolokiaRequests)
	}
	if err != nil {
		writeJSON(w, encodeJSON(newArgumentError("invalid request body: "+err.Error())))
		return
	}
	beans := listMBeans(c.options, c.readStats())
	if !isBulk {
		writeJSON(w, executeRequest(requests[0], beans))
		return
	}
	// Each response is written before the next is built, so memory does not grow with their number.
	writeJSON(w, []byte("["))
	for i, request := range requests {
		if i > 0 {
			writeJSON(w, []byte(","))
		}
		writeJSON(w, executeRequest(request, beans))
	}
	writeJSON(w, []byte("]"))
}

func executeRequest(request jolokiaRequest, beans []mbean) json.RawMessage {
	response := buildResponse(request, beans)
	response.Request = request
	return encodeJSON(response)
}

func buildResponse(request jolokiaRequest, beans []mbean) jolokiaResponse {
	requestType := strings.ToLower(request.Type)
	switch {
	case requestType == "version":
		return newJolokiaValue(map[string]string{"agent": "mqbroker " + version.String(), "protocol": jolokiaProtocol})
	case requestType == "exec" && strings.TrimSuffix(request.Operation, "()") == "healthStatus":
		request.Attribute = attributeNames(encodeJSON(healthAttribute))
	case requestType != "read" && requestType != "search":
		return newJolokiaError(http.StatusForbidden, "java.lang.SecurityException", "only read, search, version and exec of healthStatus are served")
	case request.Path != "":
		return newArgumentError("an inner path is not supported")
	}
	pattern, err := parseNamePattern(request.MBean)
	if err != nil {
		return newArgumentError(err.Error())
	}
	matches := slices.DeleteFunc(slices.Clone(beans), func(bean mbean) bool { return !pattern.matchName(bean.name) })
	if requestType != "search" {
		return readMBeans(request, matches, pattern.hasWildcard)
	}
	names := make([]string, len(matches))
	for i, bean := range matches {
		names[i] = bean.name.String()
	}
	slices.Sort(names)
	return newJolokiaValue(names)
}

// readMBeans keys the values by object name for a pattern, and then omits the attributes that an MBean lacks.
func readMBeans(request jolokiaRequest, beans []mbean, isPattern bool) jolokiaResponse {
	names, isSingle, err := request.Attribute.decodeNames()
	if err != nil {
		return newArgumentError("attribute must be a string or an array of strings")
	}
	if len(beans) == 0 {
		return newJolokiaError(http.StatusNotFound, "javax.management.InstanceNotFoundException", request.MBean)
	}
	byObjectName := map[string]attributes{}
	for _, bean := range beans {
		selected, isComplete := selectAttributes(bean.readAttributes(), names)
		switch {
		case isPattern && len(selected) > 0:
			byObjectName[bean.name.String()] = selected
		case isPattern || !isComplete:
		case isSingle:
			return newJolokiaValue(selected[names[0]])
		default:
			return newJolokiaValue(selected)
		}
	}
	if len(byObjectName) == 0 {
		return newJolokiaError(http.StatusNotFound, "javax.management.AttributeNotFoundException", strings.Join(names, ","))
	}
	return newJolokiaValue(byObjectName)
}

func selectAttributes(all attributes, names []string) (selected attributes, isComplete bool) {
	if len(names) == 0 {
		return all, true
	}
	selected, isComplete = attributes{}, true
	for _, name := range names {
		if all[name] == nil {
			isComplete = false
			continue
		}
		selected[name] = all[name]
	}
	return selected, isComplete
}
