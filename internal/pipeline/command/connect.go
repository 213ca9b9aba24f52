package command

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"parley/internal/domain/chat"
	"parley/internal/lib/secret"
	"parley/internal/people/login"
)

var connect = command{
	name: "connect",
	args: "[NAME]",
	does: "add your own login or connection, in a private form",
	run:  runConnect,
}

func runConnect(r running) (Result, error) {
	vendor, problem := r.vendor()
	switch {
	case problem != "":
		return sayPrivately("%s", problem)
	case r.Message.Thread.Surface == chat.API:
		return sayPrivately("Connect your %s login at %s/logins, and then send your message again. "+
			"The command line uses the only owner's logins, or those of `parley users set NAME --local`.",
			vendor.Name, r.consoleURL)
	}
	text := fmt.Sprintf("Connect your %s login with a button below. Never paste a key into a message.", vendor.Name)
	if vendor.Server != nil {
		text += " Outside a DM, an answer that uses it comes to you privately."
	} else if !r.Agent.PerPerson {
		text += " " + r.Agent.Handle + " runs on the shared login, so yours will pay only with agents that ask for it."
	}
	buttons, err := r.logins.Offer(r.ctx, r.tx, r.sender(), vendor)
	return Result{Say: text, Private: true, Buttons: buttons}, err
}

// vendor returns the vendor that the call names, or else the agent's.
func (r running) vendor() (v login.Vendor, problem string) {
	name := r.word()
	if name == "" {
		name = string(r.Agent.Provider)
	}
	v, ok := r.logins.Named(name)
	if ok {
		return v, ""
	}
	var names []string
	for _, v := range r.logins.Vendors.Get() {
		names = append(names, v.Name)
	}
	// The name is not repeated, in case it is a key.
	return v, fmt.Sprintf("That is not a login's name. Send !%s and one of: %s.", r.Name, strings.Join(names, ", "))
}

// HasSecret reports whether a key may have been pasted after !connect, also one that is misspelt.
func (c Call) HasSecret() bool {
	_, rest := c.Split()
	nearConnect := levenshtein.ComputeDistance(chat.Clip(c.Name, 12), "connect") <= 2
	return nearConnect && (secret.MayBeKey(c.Args) || secret.MayBeKey(rest))
}

func (r running) usualVendor() string {
	v, _ := r.logins.Named(string(r.Agent.Provider))
	return v.Name
}
