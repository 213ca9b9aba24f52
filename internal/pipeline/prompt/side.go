package prompt

import (
	"fmt"
	"slices"
)

// Beside adds the newest posts that fit of a thread which goes with the turn's own. about says how it does.
func (p *Builder) Beside(about string, posts Posts) {
	var body string
	for i, post := range slices.Backward(posts.List) {
		text := fence("post", sender(post.Sender)+sentAt(post), postText(post, nil))
		if body != "" && len(body)+len(text) > maxElsewhere {
			p.note(fmt.Sprintf("At least %d earlier posts of the context that follows are left out.", i+1))
			break
		}
		body = text + body
	}
	if body != "" {
		p.b.WriteString(nest("context", attribute("of", about), body))
	}
}
