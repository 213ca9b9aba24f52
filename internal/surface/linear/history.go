package linear

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
	"parley/internal/surface"
)

// Linear lists the newest comments first.
const issueQuery = `query($id: String!) { issue(id: $id) {
		id identifier title description createdAt creator { id name app } team { id visibility }
		comments(first: 100) { pageInfo { hasNextPage } nodes {
			id body quotedText createdAt user { id name app } externalUser { name } botActor { name }
			agentSession { id } parent { agentSession { id } } isArtificialAgentSessionRoot } } } }`

// History implements surface.HistoryReader. A session's first prompt brings the issue itself.
func (a *App) History(ctx context.Context, in chat.Address, after time.Time) (all []chat.Inbound, _ error) {
	if in.Thread.Channel == in.Via {
		return nil, nil
	}
	issue, err := query(ctx, a, issueQuery, byID{in.Thread.Channel})
	if err != nil {
		return nil, err
	}
	comments := commentsOf(issue)
	for _, c := range comments {
		// A session's own comments came as prompts, or are another agent's.
		inSession := c.Get("[agentSession.id,parent.agentSession.id].0").Exists()
		if m := a.readComment(in, c); m.SentAt.After(after) && !inSession {
			all = append(all, m)
		}
	}
	if len(all) > 0 && comments[0].Get("createdAt").Time().After(after) {
		all[0].Omitted = unlisted(issue)
	}
	return all, nil
}

func unlisted(issue gjson.Result) []chat.Omission {
	if !issue.Get("comments.pageInfo.hasNextPage").Bool() {
		return nil
	}
	return []chat.Omission{{What: "the issue's earliest comments", Why: "Parley reads the newest 100"}}
}

// commentsOf gives those that somebody wrote, oldest first.
func commentsOf(issue gjson.Result) []gjson.Result {
	all := slices.DeleteFunc(issue.Get("comments.nodes").Array(), func(c gjson.Result) bool {
		return c.Get("isArtificialAgentSessionRoot").Bool()
	})
	slices.SortFunc(all, func(a, b gjson.Result) int {
		return a.Get("createdAt").Time().Compare(b.Get("createdAt").Time())
	})
	return all
}

func (a *App) readComment(in chat.Address, c gjson.Result) chat.Inbound {
	m := chat.Inbound{
		Address: in,
		ID:      chat.MessageID(c.Get("id").Str),
		Kind:    chat.Post,
		Sender:  person(c.Get("user")),
		SentAt:  c.Get("createdAt").Time(),
		Text:    c.Get("body").Str,
	}
	// A comment that is synced from Slack or from email has no user.
	m.Sender.Name = cmp.Or(m.Sender.Name, c.Get("externalUser.name").Str, c.Get("botActor.name").Str)
	m.Sender.Bot = m.Sender.Bot || c.Get("user.app").Bool()
	m.Files = a.uploads(m.Text)
	if quoted := c.Get("quotedText").Str; quoted != "" {
		m.Text = markdown.Quote(quoted) + "\n\n" + m.Text
	}
	return m
}

// issueLink has a workspace's key and an issue's identifier.
var issueLink = regexp.MustCompile(`^https://linear\.app/([\w-]+)/issue/(\w+-\d+)\b`)

// IsLink implements surface.LinkReader.
func (*App) IsLink(link string) bool { return issueLink.MatchString(link) }

// ReadLink implements surface.LinkReader. A member can read every public team, and no other team is read.
func (a *App) ReadLink(ctx context.Context, m chat.Inbound, link string) (surface.Linked, error) {
	hidden := surface.Refusal("it is not known to be an issue that the sender can read")
	self, err := a.self(ctx)
	if err != nil {
		return surface.Linked{}, err
	}
	sender, err := a.Person(ctx, m.Address, m.Sender)
	if err != nil {
		return surface.Linked{}, err
	}
	named := issueLink.FindStringSubmatch(link)
	if named == nil || named[1] != self.Get("organization.urlKey").Str || !sender.Member {
		return surface.Linked{}, hidden
	}
	issue, err := query(ctx, a, issueQuery, byID{named[2]})
	if err != nil && !surface.Classify(err).Final() {
		return surface.Linked{}, err
	}
	if issue.Get("team.visibility").Str != "public" {
		return surface.Linked{}, hidden
	}
	root := placed(m.Thread.Workspace, issue, "")
	root.ID = chat.MessageID(issue.Get("id").Str)
	root.Sender = person(issue.Get("creator"))
	root.SentAt = issue.Get("createdAt").Time()
	root.Text = issue.Get("title").Str + "\n\n" + issue.Get("description").Str
	root.Files = a.uploads(root.Text)
	root.Omitted = unlisted(issue)
	root.Place.Private, err = a.hidesFromGuests(ctx, m.Thread, issue.Get("team.id").Str)
	if err != nil {
		return surface.Linked{}, err
	}
	linked := surface.Linked{Address: root.Address, Place: root.Place, Posts: []chat.Inbound{root}, Named: root.ID}
	for _, c := range commentsOf(issue) {
		linked.Posts = append(linked.Posts, a.readComment(root.Address, c))
	}
	return linked, nil
}

const readersQuery = `query($id: String!) { issue(id: $id) { team {
		id members(first: 250) { pageInfo { hasNextPage } nodes { guest } } } } }`

// hidesFromGuests reports whether a guest may be reading a thread, who cannot read a public team.
func (a *App) hidesFromGuests(ctx context.Context, thread chat.Thread, team string) (bool, error) {
	issue, err := query(ctx, a, readersQuery, byID{thread.Channel})
	if err != nil {
		return true, err
	}
	if issue.Get("team.id").Str == team {
		return false, nil
	}
	members := issue.Get("team.members")
	isWhole := members.Exists() && !members.Get("pageInfo.hasNextPage").Bool()
	return !isWhole || members.Get("nodes.#(guest==true)").Exists(), nil
}
