package prompt

import (
	"fmt"
	"slices"
	"strings"

	"parley/internal/domain/chat"
)

// Context is bounded, and keeps the newest posts.
const (
	// MaxContext is the most posts that Context gives.
	MaxContext      = 100
	maxContextBytes = 64 << 10
	// MaxPostBytes is the most that is given of one post.
	MaxPostBytes = 16 << 10

	// maxOmissions is how many of a post's omissions are named, and maxOmission how long each half of one may be.
	maxOmissions, maxOmission = 10, 160
	// maxFileNames is how many of a post's files are named.
	maxFileNames = 20
)

// Posts were read from a chat, and were not addressed to the agent.
type Posts struct {
	// List has the oldest first.
	List []chat.Inbound
	// Outsiders counts the posts of people whom the agent does not serve, and Withheld those that held a key. Neither
	// are in List.
	Outsiders, Withheld int
}

// Context adds the thread's posts that the agent has not seen. fetched has the files of theirs that the turn gets.
func (p *Builder) Context(posts Posts, fetched []chat.File) {
	var body string
	for i, post := range slices.Backward(posts.List) {
		if len(posts.List)-i > MaxContext || len(body) > maxContextBytes {
			p.note(fmt.Sprintf("At least %d earlier posts in this thread are left out.", i+1))
			break
		}
		body = fence("post", sender(post.Sender), postText(post, fetched)) + body
	}
	p.screenedOut(posts)
	if body != "" {
		p.b.WriteString(nest("context", "", body))
	}
}

// NoContext says that the thread could not be read.
func (p *Builder) NoContext() {
	p.note("The thread's other posts could not be fetched, so there may be some that you have not seen.")
}

func (p *Builder) screenedOut(posts Posts) {
	if posts.Outsiders > 0 {
		p.note(fmt.Sprintf("People from outside can write there, so %d post(s) by those whom you do not answer "+
			"are left out.", posts.Outsiders))
	}
	if posts.Withheld > 0 {
		p.note(fmt.Sprintf("%d post(s) that seemed to hold a key are left out.", posts.Withheld))
	}
}

// postText is a post with the names of its files, and with all that is missing of it.
func postText(post chat.Inbound, fetched []chat.File) string {
	var text strings.Builder
	text.WriteString(clipPost(post.Text))
	for i, f := range post.Files {
		if i == maxFileNames {
			fmt.Fprintf(&text, "\n(attached: %d more)", len(post.Files)-i)
			break
		}
		state := "attached, and not fetched for you"
		if slices.ContainsFunc(fetched, func(other chat.File) bool { return other.Ref == f.Ref }) {
			state = "attached"
		}
		fmt.Fprintf(&text, "\n(%s: %s)", state, chat.Clip(f.Name, 100))
	}
	return text.String() + leftOutOf(post)
}

func clipPost(text string) string {
	if len(text) <= MaxPostBytes {
		return text
	}
	return fmt.Sprintf("%s\n(This post is cut at %d KiB.)", chat.Clip(text, MaxPostBytes), MaxPostBytes>>10)
}

// leftOutOf is the line that ends a post with omissions, or nothing.
func leftOutOf(post chat.Inbound) string {
	if len(post.Omitted) == 0 {
		return ""
	}
	return "\n(People see more here than you get: " + Omissions(post.Omitted) + ".)"
}

// Omitted says what people can see in a message that was addressed to the agent, and the agent cannot.
func (p *Builder) Omitted(m chat.Inbound) {
	if len(m.Omitted) > 0 {
		p.note("People see more in " + m.Author().Shown() + "'s message than you get: " + Omissions(m.Omitted) + ".")
	}
}

// Omissions words them on one line, for the agent and for people.
func Omissions(all []chat.Omission) string {
	var named []string
	for i, o := range all {
		if len(named) == maxOmissions {
			named = append(named, fmt.Sprintf("and %d more", len(all)-i))
			break
		}
		words := fmt.Sprintf("%s (%s)", chat.Clip(o.What, maxOmission), chat.Clip(o.Why, maxOmission))
		if !slices.Contains(named, words) {
			named = append(named, words)
		}
	}
	return chat.Visible(strings.Join(named, "; "))
}
