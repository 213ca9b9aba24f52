package main

import (
	_ "embed"
	"strings"

	"parley/test/scripted"
)

// What the demo says in its user's name.
const (
	request = "@claude add a discount code to the cart: SPRING takes 10% off. @codex then review it."
	comment = "This can leave a fraction of a cent. Please round it."
	// unrounded is the line that the comment is on.
	unrounded = "  return cents * (1 - rate);"
)

//go:embed discount.sh
var addDiscount string

const (
	review = `git fetch -q origin '+refs/heads/parley/*:refs/review/*' &&
git grep -n '1 - rate' $(git for-each-ref --format='%(objectname)' refs/review) | cut -d: -f2-`
	round = `sed -i 's/return \(cents \* (1 - rate)\);/return Math.round(\1);/' site/discount.js &&
git commit -qam 'Round a discounted price' && git push -q && grep -n round site/discount.js`
)

// script stands in for the model. What it quotes of a command comes from that command's real output.
func script(c *scripted.Call) {
	result := scripted.Output(c.New(scripted.Tool))
	quoted := "\n\n```\n" + result + "\n```"
	_, latest, _ := strings.Cut(c.New(scripted.User), "<parley-message")
	claude := strings.Contains(c.From(scripted.System), "You are claude,")
	switch {
	case strings.Contains(c.Body, "Say which one agent should answer"):
		c.Say("claude")
	case strings.Contains(result, "Math.round"):
		c.Say("The price is now rounded to a whole cent, and pushed:" + quoted)
	case strings.Contains(result, "files changed"):
		c.Say("The cart now takes a code, and `SPRING` takes 10% off. It is pushed to my branch, " +
			"and you can try it on the **Preview** tab." + quoted)
	case strings.Contains(result, "1 - rate"):
		c.Say("I fetched claude's branch into my own sandbox. One line can give a fraction of a cent:" + quoted)
	case result != "":
		c.Say("That did not go as scripted:" + quoted)
	case strings.Contains(latest, comment):
		c.Shell(round)
	case !strings.Contains(latest, "discount code to the cart"):
		c.Say("The model here is scripted, and knows only the **discount code**. " +
			"The server, the sandbox and I are real: try the Changes, Preview and Terminal tabs, `!help`, or a fork " +
			"of this room. For real answers, use `make run`.")
	case claude:
		c.Shell(addDiscount)
	default:
		c.Shell(review)
	}
}
