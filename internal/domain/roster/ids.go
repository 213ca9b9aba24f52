package roster

import (
	"regexp"

	"parley/internal/domain/chat"
)

// Email stands in a surface's place for a verified address, in lower case.
const Email chat.Surface = "email"

// Patterns of ids.
const (
	UUID      = `^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`
	Snowflake = `^\d{15,20}$`
	GiteaID   = `^\d{1,12}@[a-z0-9\[][^\sA-Z@<>]*$`
)

// IDForm is how a surface identifies its people.
type IDForm struct {
	On chat.Surface
	// Pattern matches an id, and Find says where to find one.
	Pattern, Find string
}

const findOnGitea = "write it like 7@git.example.com, with the id that /api/v1/users/LOGIN gives on that server"

// IDForms has each surface that has people.
var IDForms = []IDForm{
	{"slack", `^[UW][A-Z0-9]{2,}$`, `use "Copy member ID" in the person's Slack profile`},
	{"github", `^\d{1,12}$`, "it is the number that https://api.github.com/users/LOGIN gives as id"},
	{"gitea", GiteaID, findOnGitea},
	{"forgejo", GiteaID, findOnGitea},
	{"linear", UUID, `use "Copy model UUID" in Linear's command menu`},
	{"teams", UUID, "it is the person's object id in Entra"},
	{"discord", Snowflake, `use "Copy User ID" in Discord's developer mode`},
}

// Fits reports whether an id has the form. None has the zero form.
func (f IDForm) Fits(id chat.PersonID) bool {
	return f.Pattern != "" && regexp.MustCompile(f.Pattern).MatchString(string(id))
}
