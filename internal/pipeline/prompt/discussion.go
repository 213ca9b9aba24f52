package prompt

import (
	"fmt"
	"slices"
	"strings"

	"parley/internal/domain/chat"
)

// Discussion is what an agent has not seen of an issue or a pull request.
type Discussion struct {
	IsPull bool
	// Posts has the oldest first.
	Posts []Post
	// LeftOut counts the older posts that are not in Posts, and Outsiders those of people whom the agent does not serve.
	LeftOut, Outsiders int
}

// Post is a description, a comment or a review.
type Post struct {
	chat.Inbound
	// Edited is set if the agent has seen an earlier text of it.
	Edited bool
}

// Discussion adds an issue's or a pull request's posts. Past the bounds of Context it keeps the description and the
// newest, and says how to read the rest.
func (p *Builder) Discussion(d Discussion) {
	var description, newer string
	posts := d.Posts
	if len(posts) > 0 && posts[0].Root {
		description = d.fenced(posts[0])
		posts = posts[1:]
	}
	for i, post := range slices.Backward(posts) {
		if len(posts)-i > MaxContext || len(newer) > maxContextBytes {
			d.LeftOut += i + 1
			break
		}
		newer = d.fenced(post) + newer
	}
	if d.LeftOut > 0 {
		p.note(fmt.Sprintf("This thread is cut: at least %d of its earlier posts are left out. Read them with %s.",
			d.LeftOut, d.tool()))
	}
	if d.Outsiders > 0 {
		p.note(fmt.Sprintf("Anyone can write in this thread, so %d post(s) by those whom you do not answer are left out.",
			d.Outsiders))
	}
	if body := description + newer; body != "" {
		p.b.WriteString(nest("context", "", body))
	}
}

func (d Discussion) tool() string {
	if d.IsPull {
		return "read_pull_request"
	}
	return "read_issue"
}

func (d Discussion) fenced(post Post) string {
	attributes := sender(post.Sender) + attribute("comment", string(post.ID))
	if post.Edited {
		attributes += attribute("edited", "true")
	}
	var text strings.Builder
	text.WriteString(chat.Clip(post.Text, MaxPostBytes))
	if len(post.Text) > MaxPostBytes {
		text.WriteString("\n(This post is cut. Read the rest with " + d.tool() + ".)")
	}
	for _, f := range post.Files {
		text.WriteString("\n(attached: " + chat.Clip(f.Name, 100) + ")")
	}
	return fence("post", attributes, text.String()+leftOutOf(post.Inbound))
}
