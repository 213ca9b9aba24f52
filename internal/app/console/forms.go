package console

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/chat"
)

// A field's input is named with one of these before the field's name, since that may be any word.
const plainInput, timeInput = "f.", "t."

// localTime is how a datetime-local input writes a time, which is taken as UTC.
const localTime = "2006-01-02T15:04:05"

func inputName(f chat.Field) string {
	if f.Kind == chat.DateTime {
		return timeInput + f.Name
	}
	return plainInput + f.Name
}

func inputValue(f chat.Field) string {
	value := strings.Join(f.Value, "")
	if at, err := time.Parse(time.RFC3339, value); err == nil && f.Kind == chat.DateTime {
		return at.UTC().Format(localTime)
	}
	return value
}

var inputTypes = map[chat.FieldKind]string{chat.Date: "date", chat.DateTime: "datetime-local", chat.Secret: "password"}

// entered reads a chat.Form's values. It is nil if the request is no such form.
func (v *visit) entered() chat.Values {
	if !v.r.Form.Has("fields") {
		return nil
	}
	values := chat.Values{}
	for _, name := range v.r.Form["field"] {
		values[name] = slices.DeleteFunc(v.r.Form[plainInput+name], func(s string) bool { return s == "" })
		if at := v.value(timeInput + name); at != "" {
			values[name] = []string{asUTC(at)}
		}
	}
	return values
}

// asUTC makes RFC 3339 of a datetime-local input's value, which may lack its seconds.
func asUTC(local string) string {
	local += ":00"
	return local[:min(len(local), len(localTime))] + "Z"
}

// respond shows what a button or a form led to. A form is sent back to the same address.
func (v *visit) respond(r chat.Response, err error) error {
	switch {
	case err != nil:
		return err
	case r.Form != nil:
		return v.tell(http.StatusOK, outcome{Dialog: v.html(formDialog(v.r.URL.Path, *r.Form))})
	case len(r.Problems) > 0:
		return v.tell(http.StatusUnprocessableEntity, outcome{Fields: r.Problems})
	}
	return v.tell(http.StatusOK, outcome{Say: r.Say})
}
