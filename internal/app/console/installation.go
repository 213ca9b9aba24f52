package console

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/people/login"
	"parley/internal/store"
)

func agents(v *visit) error {
	presences, err := v.Ops.People.Presences(v.ctx, v.by)
	return v.show(frame{Title: "Agents"}, agentsPage(v.by, v.Ops.ListAgents(v.by).Agents, presences), err)
}

func logins(v *visit) error {
	all, err := v.Ops.People.ListLogins(v.ctx, v.by)
	return v.show(frame{Title: "Logins"}, loginsPage(v.by, v.who, all), err)
}

func setSharedKey(v *visit) error {
	return v.then("/logins", v.Ops.People.SetSharedKey(v.ctx, v.by, v.value("name"), v.value("key")))
}

func connect(v *visit) error {
	if values := v.entered(); values != nil {
		return v.respond(v.Ops.People.FinishConnecting(v.ctx, v.by, v.value("ref"), values))
	}
	way := login.Way{Name: v.value("name"), Kind: login.Kind(v.value("kind"))}
	return v.respond(v.Ops.People.Connect(v.ctx, v.by, way))
}

func disconnect(v *visit) error {
	return v.then("/logins", v.Ops.People.Disconnect(v.ctx, v.by, v.value("name")))
}

func people(v *visit) error {
	all, err := v.Ops.People.Users(v.ctx, v.by)
	if err != nil {
		return err
	}
	passkeys := map[string][]store.Passkey{}
	for _, a := range all.Users {
		passkeys[a.Name], err = v.Ops.People.PasskeysOf(v.ctx, v.by, a.Name)
		if err != nil {
			return err
		}
	}
	return v.show(frame{Title: "People"}, peoplePage(v.who, all.Users, passkeys, account.SiteOf(v.URL)), nil)
}

// personChange reads a form of the People page.
func (v *visit) personChange() ops.UserChange {
	c := ops.UserChange{Name: strings.TrimSpace(v.value("name")), Role: account.Role(v.value("role"))}
	if id := strings.TrimSpace(v.value("identity")); strings.Contains(id, "@") && !strings.Contains(id, ":") {
		c.Link = []chat.Identity{chat.PersonID(id).On(account.Email)}
	} else if id != "" {
		c.Link = []chat.Identity{chat.Identity(id)}
	}
	if id := v.value("unlink"); id != "" {
		c.Unlink = []chat.Identity{chat.Identity(id)}
	}
	return c
}

func setPerson(v *visit) error {
	c := v.personChange()
	c.MustExist = true
	c.Was = account.Role(v.value("was"))
	if c.Name == v.who.Name && c.Role != "" && c.Role != v.who.Role {
		return invalid("you cannot change your own role")
	}
	_, err := v.Ops.People.ChangeUser(v.ctx, v.by, c)
	return v.then("/people", err)
}

// invite also makes the account, if the form gives a role.
func invite(v *visit) error {
	c := v.personChange()
	if c.Role != "" {
		c.Was = ops.NoRole
		if _, err := v.Ops.People.ChangeUser(v.ctx, v.by, c); err != nil {
			return err
		}
	}
	invitation, err := v.Ops.People.Invite(v.ctx, v.by, c.Name)
	if err != nil {
		return err
	}
	return v.tell(http.StatusOK, outcome{Dialog: v.html(invitationDialog(c.Name, invitation.Link))})
}

func removePerson(v *visit) error {
	_, err := v.Ops.People.RemoveUser(v.ctx, v.by, v.value("name"))
	return v.then("/people", err)
}

func access(v *visit) error {
	places, err := v.Ops.PrivatePlaces(v.ctx, v.by)
	if err != nil {
		return err
	}
	names, err := v.Ops.People.Names(v.ctx, v.by)
	return v.show(frame{Title: "Private places"}, accessPage(places, names), err)
}

// back is the page that a form names, or else the list of private places.
func (v *visit) back() string { return v.backOr("/access") }

// backOr is the page that a form names, or else the usual one.
func (v *visit) backOr(usual string) string {
	return cmp.Or(ownPath.FindString(v.value("back")), usual)
}

func grant(v *visit) error {
	return v.then(v.back(), v.Ops.GrantAccess(v.ctx, v.by, v.value("place"), v.value("name")))
}

func why(v *visit) error {
	var all []resource.Explanation
	var err error
	var problem string
	if v.value("message") != "" {
		all, err = v.Ops.Explainer.Why(v.ctx, v.by, v.value("message"))
	}
	if refusal, ok := errors.AsType[*ops.Refusal](err); ok {
		problem, err = sentence(refusal.Say), nil
	}
	return v.show(frame{Title: "Why no answer?"}, whyPage(v.value("message"), all, problem), err)
}
