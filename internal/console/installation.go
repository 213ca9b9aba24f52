package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"parley/internal/account"
	"parley/internal/chat"
	"parley/internal/login"
	"parley/internal/ops"
)

func agents(v *visit) error {
	presences, err := v.Ops.Presences(v.ctx, v.by)
	return v.show(frame{Title: "Agents"}, agentsPage(v.by, v.Ops.ListAgents(v.by).Agents, presences), err)
}

func logins(v *visit) error {
	all, err := v.Ops.Logins(v.ctx, v.by)
	return v.show(frame{Title: "Logins"}, loginsPage(v.by, v.who, all), err)
}

func setSharedKey(v *visit) error {
	return v.then("/logins", v.Ops.SetSharedKey(v.ctx, v.by, v.value("name"), v.value("key")))
}

func connect(v *visit) error {
	if values := v.entered(); values != nil {
		return v.respond(v.Ops.FinishConnecting(v.ctx, v.by, v.value("ref"), values))
	}
	return v.respond(v.Ops.Connect(v.ctx, v.by, login.Way{Name: v.value("name"), Kind: login.Kind(v.value("kind"))}))
}

func disconnect(v *visit) error {
	return v.then("/logins", v.Ops.Disconnect(v.ctx, v.by, v.value("name")))
}

func people(v *visit) error {
	all, err := v.Ops.Users(v.ctx, v.by)
	return v.show(frame{Title: "People"}, peoplePage(v.who, all.Users), err)
}

func (v *visit) savePerson() error {
	a := account.Account{Name: strings.TrimSpace(v.value("name")), Role: account.Role(v.value("role"))}
	if id := strings.TrimSpace(v.value("identity")); strings.Contains(id, "@") && !strings.Contains(id, ":") {
		a.Identities = []chat.Identity{chat.PersonID(strings.ToLower(id)).On("email")}
	} else if id != "" {
		a.Identities = []chat.Identity{chat.Identity(id)}
	}
	if a.Name == v.who.Name && a.Role != "" && a.Role != v.who.Role {
		return invalid("you cannot change your own role")
	}
	_, err := v.Ops.SetUser(v.ctx, v.by, a)
	return err
}

func setPerson(v *visit) error { return v.then("/people", v.savePerson()) }

// invite also makes the account, if the form gives a role.
func invite(v *visit) error {
	name := strings.TrimSpace(v.value("name"))
	if v.value("role") != "" {
		if names, err := v.Ops.Names(v.ctx, v.by); err != nil || slices.Contains(names, name) {
			return cmp.Or(err, invalid("someone has that name already"))
		}
		if err := v.savePerson(); err != nil {
			return err
		}
	}
	invitation, err := v.Ops.Invite(v.ctx, v.by, name)
	if err != nil {
		return err
	}
	return v.tell(http.StatusOK, outcome{Dialog: v.html(invitationDialog(name, invitation.Link))})
}

func removePerson(v *visit) error {
	_, err := v.Ops.RemoveUser(v.ctx, v.by, v.value("name"))
	return v.then("/people", err)
}

func access(v *visit) error {
	places, err := v.Ops.PrivatePlaces(v.ctx, v.by)
	names, namesErr := v.Ops.Names(v.ctx, v.by)
	return v.show(frame{Title: "Private places"}, accessPage(places, names), cmp.Or(err, namesErr))
}

// back is the page that a form names, or else the list of private places.
func (v *visit) back() string { return cmp.Or(ownPath.FindString(v.value("back")), "/access") }

func grant(v *visit) error {
	return v.then(v.back(), v.Ops.GrantAccess(v.ctx, v.by, v.value("place"), v.value("name")))
}

func revoke(v *visit) error {
	return v.then(v.back(), v.Ops.RevokeAccess(v.ctx, v.by, v.value("place"), v.value("name")))
}

func audit(v *visit) error {
	page, err := v.Ops.Audit(v.ctx, v.by, v.value("after"), 50)
	return v.show(frame{Title: "Audit log"}, auditPage(page), err)
}

func why(v *visit) error {
	var all []ops.Explanation
	var err error
	var problem string
	if v.value("message") != "" {
		all, err = v.Ops.Why(v.ctx, v.by, v.value("message"))
	}
	if refusal, ok := errors.AsType[*ops.Refusal](err); ok {
		problem, err = sentence(refusal.Say), nil
	}
	return v.show(frame{Title: "Why no answer?"}, whyPage(v.value("message"), all, problem), err)
}
