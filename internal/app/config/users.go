package config

import (
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/people/account"
)

func readUsers(v value) (all []account.Account) {
	linked := map[chat.Identity]string{}
	for _, user := range v.members() {
		a := account.Account{Name: user.name, Role: account.Member, Configured: true}
		if !account.ValidName(a.Name) {
			user.fail(`that cannot name an account; use up to 40 letters, digits, ".", "-" and "_"`)
		}
		link := func(read func(value) string) func(value) {
			return func(v value) {
				id := chat.PersonID(read(v)).On(chat.Surface(v.name))
				if other, taken := linked[id]; taken {
					v.fail("%s has it too; remove one", other)
				}
				linked[id] = a.Name
				a.Identities = append(a.Identities, id)
			}
		}
		known := keys{
			"role":  into(&a.Role, oneOf(account.Roles...)),
			"email": link(value.email),
		}
		for _, s := range Surfaces {
			if s.People().Pattern != "" {
				known[string(s.Name)] = link(matching(s.People().Pattern, "is not a member id; "+s.People().Find))
			}
		}
		user.fields(known)
		all = append(all, a)
	}
	return all
}

func (v value) email() string {
	return strings.ToLower(matching(`^\S+@\S+$`, "is not an email address")(v))
}

func readOIDC(v value) (o account.OIDC) {
	v.fields(keys{
		"issuer":        into(&o.Issuer, value.endpoint),
		"client_id":     into(&o.ClientID, value.text),
		"client_secret": into(&o.ClientSecret, word),
		"domain":        into(&o.Domain, matching(`^[a-z0-9.-]+\.[a-z]+$`, "is not a domain; write it like example.com")),
	})
	if v.member("issuer").empty() || v.member("client_id").empty() {
		v.fail("give an issuer and a client_id")
	}
	return o
}
