package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/people/account"
)

// allowEntry is a person or an account that an agent's `allow` names. At least one of the two is set.
type allowEntry struct {
	agent   chat.AgentID
	person  chat.PersonID
	account string
	// where is the file, the line and the key.
	where string
}

// readAllow cannot know the accounts that are not in the file. CheckAllow does.
func (c *Config) readAllow(v value, of chat.AgentID) (a route.Allow) {
	groups := map[string]*bool{"members": &a.Members, "linked": &a.Linked, "everyone": &a.Everyone}
	for _, item := range v.items() {
		text := item.text()
		if group := groups[text]; group != nil {
			*group = true
			continue
		}
		entry := allowEntry{agent: of, person: personID(text), where: fmt.Sprintf("%s:%d: %s", v.file, item.line, v.path)}
		if entry.person != "" {
			a.People = append(a.People, entry.person)
		}
		// An id in the wrong case may as well be an account's name.
		if string(entry.person) != text && v.node.Kind == yaml.SequenceNode && account.ValidName(text) {
			entry.account = text
			a.Accounts = append(a.Accounts, text)
		}
		if entry.person == "" && entry.account == "" {
			item.fail("%q is not known; use members, linked, everyone, or a list of member ids and accounts' names", text)
		}
		c.allowed = append(c.allowed, entry)
	}
	return a
}

// personID reads an id in any case, and spells it as its surface does. It is "" for anything else.
func personID(text string) chat.PersonID {
	spellings := []string{text}
	// Without a digit, "will" and "ursula" would be ids of Slack's.
	if strings.ContainsAny(text, "0123456789") {
		spellings = append(spellings, strings.ToUpper(text), strings.ToLower(text))
	}
	for _, spelling := range spellings {
		id := chat.PersonID(spelling)
		if slices.ContainsFunc(Surfaces, func(s Surface) bool { return s.People().Fits(id) }) {
			return id
		}
	}
	return ""
}

// NamesPeople reports whether an agent's `allow` has anything for CheckAllow to check.
func (c *Config) NamesPeople(of chat.AgentID) bool {
	return slices.ContainsFunc(c.allowed, func(e allowEntry) bool { return e.agent == of })
}

// CheckAllow names each entry of an agent's `allow` that can match nobody, given all the accounts that there are.
func (c *Config) CheckAllow(a agent.Agent, accounts []account.Account) error {
	var problems []error
	for _, e := range c.allowed {
		if e.agent == a.ID && !e.canMatch(a, accounts) {
			problems = append(problems, e.problem())
		}
	}
	return errors.Join(problems...)
}

func (e allowEntry) canMatch(a agent.Agent, accounts []account.Account) bool {
	if slices.ContainsFunc(a.Apps, func(app agent.App) bool { return surfaceOf(app).People().Fits(e.person) }) {
		return true
	}
	isPerson := func(id chat.Identity) bool {
		_, person := id.Split()
		return person == e.person
	}
	return slices.ContainsFunc(accounts, func(other account.Account) bool {
		return other.Name == e.account || slices.ContainsFunc(other.Identities, isPerson)
	})
}

func (e allowEntry) problem() error {
	if e.person != "" {
		return fmt.Errorf("%s: %q matches nobody, since it is no id on this agent's surfaces and no account has it; "+
			"give the person's id there, or their account's name", e.where, e.person)
	}
	return fmt.Errorf("%s: %q matches nobody, since no account has that name; "+
		"use members, linked or everyone, give the person's id, or make the account with `parley users set`",
		e.where, e.account)
}
