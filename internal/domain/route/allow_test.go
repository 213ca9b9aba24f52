package route

import (
	"slices"
	"testing"

	"parley/internal/domain/chat"
)

func TestADDR8WhomAnAgentServes(t *testing.T) {
	people := []struct {
		person  chat.Person
		account string
	}{
		{chat.Person{ID: "member", Member: true}, ""},
		{chat.Person{ID: "guest"}, ""},
		{chat.Person{ID: mia}, "mia-account"},
		{chat.Person{ID: tom}, "tom-account"},
	}
	for _, c := range []struct {
		name  string
		allow Allow
		want  []chat.PersonID
	}{
		{"the zero value", Allow{}, nil},
		{"everyone", Allow{Everyone: true}, named("member", "guest", mia, tom)},
		{"members", Allow{Members: true}, named("member")},
		{"linked", Allow{Linked: true}, named(mia, tom)},
		{"a list of ids", Allow{People: named("guest")}, named("guest")},
		{"a list of accounts", Allow{Accounts: []string{"mia-account"}}, named(mia)},
		{"an id is no account", Allow{Accounts: []string{"guest"}}, nil},
		{"an empty name is no account", Allow{Accounts: []string{""}}, nil},
		{"members and a list", Allow{Members: true, People: named(tom)}, named("member", tom)},
	} {
		var served []chat.PersonID
		for _, p := range people {
			if c.allow.Admits(p.person, p.account) {
				served = append(served, p.person.ID)
			}
		}
		if !slices.Equal(served, c.want) {
			t.Errorf("%s: serves %v, want %v", c.name, served, c.want)
		}
	}
}
