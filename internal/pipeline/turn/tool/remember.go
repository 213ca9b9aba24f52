package tool

import (
	"context"
	"errors"
	"fmt"

	"parley/internal/domain/note"
	"parley/internal/domain/policy"
	"parley/internal/pipeline/repolist"
	"parley/internal/pipeline/turnspec"
)

// maxProposals is how many notes one turn may put to its speaker.
const maxProposals = 3

var remember = define(definition{
	Name:        "remember",
	Description: "Propose a note for later threads in this channel or DM. It is saved only if the speaker accepts it.",
	Schema: `{"type":"object","required":["text"],"properties":{
		"text":{"type":"string"},
		"repository":{"type":"string","description":"OWNER/NAME, to make it that repository's note."}}}`,
	Usual: policy.Allow,
	// No rule can stand in for the speaker, and no operator is asked.
	AsksPeople: true,
	Offered:    func(s turnspec.Spec, _ *turnspec.Guard) bool { return !s.Message().Work.Fork },
}, runRemember)

type rememberArguments struct {
	Text       string `json:"text"`
	Repository string `json:"repository"`
}

func runRemember(ctx context.Context, c call, a rememberArguments) (string, error) {
	n, err := c.proposeNote(ctx, a)
	if refusal, refused := errors.AsType[note.Refusal](err); refused {
		return "", fmt.Errorf("nothing is saved: %w", refusal)
	}
	if err != nil {
		return "", c.Approvals.Conceal("nothing is saved, since nobody could be asked", err)
	}
	return fmt.Sprintf("It is not saved yet. The speaker has been offered it as a note for %s, and may accept it "+
		"after your turn. Say that it waits for them, and not that you will remember.", n.About()), nil
}

func (c call) proposeNote(ctx context.Context, a rememberArguments) (note.Note, error) {
	if !c.Spec.AskedByPerson() {
		return note.Note{}, note.ErrNoPerson
	}
	masker := c.TurnMasker().With(c.Workspace.Worker().Credentials()...)
	text, err := note.Clean(a.Text, masker.MaskInput)
	if err != nil {
		return note.Note{}, err
	}
	url, err := c.noteRepository(a.Repository)
	if err != nil {
		return note.Note{}, err
	}
	if c.proposed.Add(1) > maxProposals {
		return note.Note{}, note.Refusal(fmt.Sprintf("the limit is %d proposals in a turn", maxProposals))
	}
	n, err := c.Spec.Audience.OfferNote(ctx, text, url)
	if err != nil {
		c.proposed.Add(-1)
	}
	return n, err
}

// noteRepository finds a repository among those that the turn has. It is "" if none is named.
func (c call) noteRepository(name string) (string, error) {
	if name == "" {
		return "", nil
	}
	var has []string
	for _, repo := range c.Guard.Repos() {
		has = append(has, repo.URL)
	}
	url, err := repolist.Find(nil, has, name)
	if err != nil {
		return "", note.Refusal("give the OWNER/NAME or the address of a repository that this thread has")
	}
	return url, nil
}
