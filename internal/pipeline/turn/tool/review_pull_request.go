package tool

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/domain/policy"
	"parley/internal/lib/secret"
	"parley/internal/pipeline/turn/approval"
)

var reviewPullRequest = define(definition{
	Name:        "review_pull_request",
	Description: "Post a review of a pull request, with comments on lines. It does not approve.",
	Schema: `{"type":"object","required":["text"],"properties":{` + itemProperty + `,
		"text":{"type":"string","minLength":1,"maxLength":40000},
		"request_changes":{"type":"boolean"},
		"comments":{"type":"array","maxItems":100,"items":{"type":"object","required":["path","line","text"],
			"additionalProperties":false,"properties":{
			"path":{"type":"string","minLength":1},
			"line":{"type":"integer"},
			"start_line":{"type":"integer"},
			"old":{"type":"boolean","description":"The lines are removed ones."},
			"text":{"type":"string","maxLength":10000},
			"suggestion":{"type":"string","maxLength":10000,"description":"Code to replace the lines."}}}}}}`,
	Usual:   policy.Allow,
	Offered: mayHaveRepoOnForge,
	Examine: examineReview,
}, runReviewPullRequest)

type reviewArguments struct {
	Item           itemName      `json:"item"`
	Text           string        `json:"text"`
	RequestChanges bool          `json:"request_changes"`
	Comments       []lineComment `json:"comments"`
}

type lineComment struct {
	Path       string  `json:"path"`
	Line       int     `json:"line"`
	StartLine  int     `json:"start_line"`
	Old        bool    `json:"old"`
	Text       string  `json:"text"`
	Suggestion *string `json:"suggestion"`
}

// examineReview asks nobody in a fork's turn, whose review of anything else is refused anyway.
func examineReview(ctx context.Context, e Env, request *approval.Call) error {
	if e.Spec.Message().Work.Fork {
		return nil
	}
	return askInPublic(ctx, e, request)
}

func runReviewPullRequest(ctx context.Context, c call, a reviewArguments) (string, error) {
	it, err := c.findItem(ctx, a.Item)
	if err != nil {
		return "", err
	}
	subject := c.Spec.Message().Work
	if subject.Fork && !c.isSubject(it) {
		return "", errors.New("this pull request comes from a fork, so you can review no other")
	}
	review := a.review(c.TurnMasker())
	if subject.Review && c.isSubject(it) {
		// The run's working tree stays at that commit, whatever is pushed meanwhile.
		review.Commit = subject.Commit
		// A request for changes would block the merge, and no later run may approve to lift it.
		review.Verdict = forge.Commented
	}
	posted, err := c.Spec.Audience.Review(ctx, c.Pass, it.host, it.Item, review)
	if err != nil {
		return "", c.notDone("posted", err)
	}
	said := "Posted " + posted.Link
	if len(posted.InBody) > 0 {
		said += fmt.Sprintf("\n%d of its %d comments could not stand on lines of the diff, and are in its body.",
			len(posted.InBody), len(a.Comments))
	}
	return said, nil
}

func (a reviewArguments) review(masker *secret.Masker) forge.NewReview {
	review := forge.NewReview{Verdict: forge.Commented, Text: chat.View{Body: masker.Mask(a.Text)}}
	if a.RequestChanges {
		review.Verdict = forge.ChangesRequested
	}
	for _, c := range a.Comments {
		path := masker.Mask(strings.TrimPrefix(c.Path, "./"))
		added := forge.NewComment{
			Lines: forge.Lines{Path: path, First: c.StartLine, Last: c.Line, Old: c.Old}, Body: masker.Mask(c.Text),
		}
		if c.Suggestion != nil {
			added.Suggestion = new(masker.Mask(*c.Suggestion))
		}
		review.Comments = append(review.Comments, added)
	}
	return review
}
