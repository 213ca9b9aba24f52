package tool

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/domain/policy"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/forgeread"
	"parley/internal/surface"
)

// IsItemLink reports whether a link is to an issue or a pull request on one of the agent's forges, other than the one
// that the thread is about. It makes no call.
func (b *Toolbox) IsItemLink(link string) bool {
	in, number, err := itemName(link).parse()
	if err != nil {
		return false
	}
	_, onForge := b.env.Guard.Forge(in)
	return onForge && !b.env.isSubject(item{Item: forge.Item{Repository: in, Number: number}})
}

// ReadItemLink gives what a reading tool would for a pasted link. It gives nothing unless the policy lets that tool run
// unasked, the thread may use the repository, and the thread's audience may learn what is in it.
func (b *Toolbox) ReadItemLink(ctx context.Context, link string) (prompt.Link, error) {
	e := b.env
	it, err := e.linkedItem(ctx, link)
	if err != nil {
		return prompt.Link{}, err
	}
	issue, err := e.issueAt(ctx, it)
	if err != nil {
		return prompt.Link{}, err
	}
	tool := readIssue
	if issue.IsPull {
		tool = readPullRequest
	}
	if e.Guard.Rule(tool.Name, tool.Usual).Action != policy.Allow {
		return prompt.Link{}, nil
	}
	origin, err := e.originOf(ctx, it.host, issue)
	if err != nil || !e.Spec.Audience.MayLearn(origin) {
		return prompt.Link{}, err
	}
	reader := e.reader(it)
	if origin.Public {
		reader.Shows = e.servedOnly(it.host)
	}
	piece, err := surface.Retry(ctx, func() (forgeread.Piece, error) { return firstPiece(ctx, reader, it, issue) })
	if err != nil {
		return prompt.Link{}, err
	}
	return prompt.LinkedItem(link, tool.Name, piece.Text, piece.Notes), nil
}

// linkedItem is findItem for a name that a person chose, for which a held turn needs no consent.
func (e Env) linkedItem(ctx context.Context, link string) (item, error) {
	in, number, err := itemName(link).parse()
	if err != nil {
		return item{}, err
	}
	found, err := e.Additions.Find(ctx, in)
	if err != nil {
		return item{}, err
	}
	repo, err := e.onForge(found)
	return item{Item: forge.Item{Repository: repo.url, Number: number}, host: repo.host}, err
}

func firstPiece(ctx context.Context, r forgeread.Reader, it item, issue forge.Issue) (forgeread.Piece, error) {
	if !issue.IsPull {
		return r.Comments(ctx, issue, "")
	}
	pull, err := it.host.PullRequest(ctx, it.Item)
	if err != nil {
		return forgeread.Piece{}, err
	}
	return r.Overview(ctx, pull)
}

// originOf says what is known of those who can read an item.
func (e Env) originOf(ctx context.Context, host surface.ForgeApp, issue forge.Issue) (audience.Origin, error) {
	public, err := host.IsPublic(ctx, issue.Repository)
	if err != nil || public {
		return audience.Origin{Public: public}, err
	}
	origin := audience.Origin{Channel: issue.Address.Thread}
	here := e.Spec.Message().Thread
	switch e.Spec.Audience.Thread() {
	case audience.Speaker:
		origin.SpeakerReads, err = e.speakerWrites(ctx, host, issue)
	case audience.Members, audience.Team:
		// Whoever has just written in a repository can read it.
		origin.SpeakerReads = here.Surface == origin.Channel.Surface && here.Channel == origin.Channel.Channel
	case audience.World:
		// A private repository can open its issues to outsiders, and keep its pull requests from them.
	}
	return origin, err
}

// speakerWrites reports whether the speaker's account is linked to someone who can write to an item's repository. That
// the agent can read it proves nothing of the speaker, and not every forge tells who can only read.
func (e Env) speakerWrites(ctx context.Context, host surface.ForgeApp, issue forge.Issue) (bool, error) {
	directory, ok := host.Surface.(surface.Directory)
	id, err := e.Guard.SpeakerOn(ctx, issue.Repository)
	if err != nil || id == "" || !ok {
		return false, err
	}
	// A forge is asked for rights by the login, which is a co-author's name.
	known, err := host.CoAuthor(ctx, issue.Repository, id)
	if err != nil {
		return false, err
	}
	person, err := directory.Person(ctx, issue.Address, chat.Person{ID: id, Name: known.Name})
	return err == nil && person.Member, err
}
