package config

import (
	"cmp"
	"regexp"

	"parley/internal/domain/chat"
)

// botID matches the ids that only bots have: on Slack, GitHub and Teams, and for Actions on Gitea and Forgejo.
var botID = regexp.MustCompile(`^(B[A-Z0-9]{2,}|app/[\w-]+|28:\S+|-\d+@[^\sA-Z@<>]+)$`)

// bot is an entry of `allow_bots`. Bots choose their own names, so only an id counts.
func (v value) bot() chat.PersonID {
	isID := func(text string) bool { return botID.MatchString(text) || personID(text) != "" }
	v.check(isID, "is not a bot's id; run `parley why` on one of the bot's messages, and copy the id that it shows")
	return cmp.Or(personID(v.text()), chat.PersonID(v.text()))
}
