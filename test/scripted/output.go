package scripted

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// output is a response under way.
type output struct {
	w       http.ResponseWriter
	model   string
	tools   []gjson.Result
	streams bool
	failed  bool
	// asksForUsage is true if a stream of chat completions is to end with its figures.
	asksForUsage bool
	// usage is empty for the usual figures.
	usage    string
	declined string
	ranOut   bool
	searches int
	// began is true once an event has been sent, and with it the status.
	began bool
}

// event sends a server-sent event. fields is JSON, less the braces and the type.
func (o *output) event(kind, fields string) {
	if !o.streams {
		return
	}
	o.began = true
	o.w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(o.w, "event: %s\ndata: {%s}\n\n", kind, strings.TrimSuffix(`"type":"`+kind+`",`+fields, ","))
	_ = http.NewResponseController(o.w).Flush()
}

func quote(s string) string { return string(gjson.AppendJSONString(nil, s)) }

func newID(prefix string) string { return quote(prefix + "_" + rand.Text()) }
