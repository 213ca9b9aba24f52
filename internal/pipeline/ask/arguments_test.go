package ask

import (
	"testing"

	"parley/internal/domain/event"
)

func TestASK3AValueCountsAsWrittenOnlyWhole(t *testing.T) {
	const said = "Pay $1,200.50 to Kim@example.com, see https://docs.example.com/a or /srv/app/x. " +
		"Ticket AB-77, at 10:30."
	for _, c := range []struct {
		mark    event.Mark
		value   string
		written bool
	}{
		{event.Amount, `1200.5`, true},
		{event.Amount, `200`, false},
		{event.Amount, `77`, false},
		{event.Amount, `30`, false},
		{event.Amount, `10`, false},
		{event.Recipient, `"kİm@example.com"`, false},
		{event.Recipient, `"kim@example.com"`, true},
		{event.Recipient, `"im@example.com"`, false},
		{event.Recipient, `"kim@example.co"`, false},
		{event.Recipient, `["kim@example.com","eve@example.com"]`, false},
		{event.Host, `"https://docs.example.com/other"`, true},
		{event.Host, `"https://docs.example.com@evil.example/"`, false},
		{event.Host, `"example.com"`, false},
		{event.Path, `"/srv/app/x"`, true},
		{event.Path, `"/srv"`, false},
	} {
		got := Arguments(`{"a":{"b":`+c.value+`}}`, nil, map[string]event.Mark{"a.b": c.mark}, []string{said})[0]
		if got.Name != "a.b" || got.Mark != c.mark || (got.Warning == "") != c.written {
			t.Errorf("%s is shown as %+v", c.value, got)
		}
	}
}
