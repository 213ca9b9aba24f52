package gitea_test

import (
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
)

// The payloads are a real server's.
func TestEDIT4AnEditOnGiteaIsItsAuthorsAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	issue := w.OpenIssue(eve, "It breaks", "at first")
	comment, _, err := w.As(eve).CreateIssueComment(w.Owner, w.Name, issue, sdk.CreateIssueCommentOption{Body: "Hello"})
	must(t, err)
	post := w.message("Hello")
	changeOf := func(of chat.MessageID, kind chat.Kind) chat.Inbound {
		return await(w, string(kind), w.sink.Received, func(m chat.Inbound) bool { return m.Of == of && m.Kind == kind })
	}

	_, _, err = w.As(ana).EditIssueComment(w.Owner, w.Name, comment.ID, sdk.EditIssueCommentOption{Body: "@echo hers"})
	must(t, err)
	same(t, "the text of another's edit", changeOf(post.ID, chat.Change).Text, "")

	_, _, err = w.As(eve).EditIssueComment(w.Owner, w.Name, comment.ID, sdk.EditIssueCommentOption{Body: "@echo mine"})
	must(t, err)
	edit := changeOf(post.ID, chat.Edited)
	if !strings.HasSuffix(edit.Text, " mine") || len(edit.Mentions) != 1 || edit.Address != post.Address ||
		edit.Sender != post.Sender || !edit.PostedAt.Equal(post.SentAt) || edit.SentAt.Before(post.SentAt) {
		t.Errorf("%+v was edited into %+v", post, edit)
	}

	_, err = w.As(eve).DeleteIssueComment(w.Owner, w.Name, comment.ID)
	must(t, err)
	same(t, "the deletion's channel", changeOf(post.ID, chat.Deletion).Thread.Channel, post.Thread.Channel)

	_, _, err = w.As(eve).EditIssue(w.Owner, w.Name, issue, sdk.EditIssueOption{Body: new("@echo at last")})
	must(t, err)
	description := changeOf(w.message("at first").ID, chat.Edited)
	same(t, "the description's edit", description.Root && strings.HasSuffix(description.Text, " at last"), true)
}
