// Package chatread makes the posts that were read from a chat fit for an agent, whether they come from its thread, its
// channel or a link.
package chatread

import (
	"context"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/lib/secret"
	"parley/internal/people/account"
	"parley/internal/pipeline/command"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turnspec"
	"parley/internal/store"
	"parley/internal/surface"
)

// Reader screens posts on the surface of one turn.
type Reader struct {
	Spec     turnspec.Spec
	Store    *store.Queries
	Accounts account.Registry
	Masker   *secret.Masker
}

// Screen takes out a channel's commands and the posts that held a key. Where outsiders can write, it keeps only the
// app's own posts and those of people whom the agent is known to serve. The rest get names, and are masked.
//
// The look-ups of people end with lookUps. The turn then goes on with what is known.
func (r Reader) Screen(
	ctx, lookUps context.Context, channel string, posts []chat.Inbound, hasOutsiders bool,
) (prompt.Posts, error) {
	withheld, err := r.Store.ListWithheld(ctx, channel)
	if err != nil {
		return prompt.Posts{}, err
	}
	self, err := r.Store.GetApp(ctx, r.Spec.Conversation.App)
	if err != nil {
		return prompt.Posts{}, err
	}
	var screened prompt.Posts
	for _, m := range posts {
		_, isCommand := command.Parse(m)
		switch {
		case isCommand:
		case slices.Contains(withheld, m.ID):
			screened.Withheld++
		case hasOutsiders && m.Sender.ID != self.Person && !r.Serves(lookUps, m):
			screened.Outsiders++
		default:
			screened.List = append(screened.List, m)
		}
	}
	r.nameAndMask(lookUps, screened.List)
	return screened, nil
}

// Serves reports whether the agent is known to answer a post's author.
func (r Reader) Serves(ctx context.Context, m chat.Inbound) bool {
	app := surface.App{On: r.Spec.Conversation.Surface, Surface: r.Spec.Surface}
	return r.Accounts.AdmitsAuthor(ctx, r.Store, r.Spec.Agent.Allow, app, m.Address, m.Sender)
}

// nameAndMask masks every post, and fills in names for as many of the newest as a prompt can have.
func (r Reader) nameAndMask(ctx context.Context, posts []chat.Inbound) {
	for i := range slices.Backward(posts) {
		m := &posts[i]
		if len(posts)-i <= prompt.MaxContext {
			r.name(ctx, m)
		}
		*m = r.Masked(*m)
	}
}

func (r Reader) name(ctx context.Context, m *chat.Inbound) {
	if directory, ok := r.Spec.Surface.(surface.Directory); ok && m.Sender.Name == "" {
		if person, err := directory.Person(ctx, m.Address, m.Sender); err == nil {
			m.Sender.Name = person.Name
		}
	}
	m.Text = surface.NameMentions(ctx, r.Spec.Surface, *m)
}

// Masked hides the secrets in all that a prompt shows of a post.
func (r Reader) Masked(m chat.Inbound) chat.Inbound {
	m.Text = r.Masker.MaskInput(m.Text)
	m.Files = slices.Clone(m.Files)
	for i, f := range m.Files {
		m.Files[i].Name = r.Masker.MaskInput(f.Name)
	}
	m.Omitted = slices.Clone(m.Omitted)
	for i, o := range m.Omitted {
		m.Omitted[i] = chat.Omission{What: r.Masker.MaskInput(o.What), Why: r.Masker.MaskInput(o.Why)}
	}
	return m
}
