package pulls

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/pipeline/deliver"
	"parley/internal/store"
)

const (
	sayTakeOver = "needs a person"
	maxTitle    = 1000
)

// updateLine brings the thread's line up to date.
func (l *look) updateLine(ctx context.Context) error {
	verdict, err := l.verdict(ctx)
	if err != nil {
		return err
	}
	pull, before := l.seen.pull, l.progress.Status
	now := status(pull, l.seen.checks, verdict, l.progress)
	retitled := l.followTitle(ctx)
	if now == before && !retitled {
		return nil
	}
	l.progress.Status, l.progress.Link = now, pull.Link
	l.changed = true
	handedOver := strings.HasSuffix(now, sayTakeOver) && !strings.HasSuffix(before, sayTakeOver)
	line := lineOf(l.tie, l.progress)
	line.First = before == ""
	line.Milestone = line.First || pull.State != l.tie.State || handedOver
	l.effects = append(l.effects, func(ctx context.Context, tx *store.Tx) error {
		return l.Outbox.KeepLine(ctx, tx, l.conversation.App, l.tie.Message.V, line)
	})
	l.log(fmt.Sprintf("%s (%s): %s", line.Name, line.URL, line.Status))
	return nil
}

func lineOf(tie store.Pull, p Progress) deliver.KeptLine {
	return deliver.KeptLine{
		Key: tie.ID, Name: fmt.Sprint("Pull request #", tie.Number), URL: p.Link, Title: cmp.Or(p.Title, tie.Title),
		Status: p.Status,
	}
}

// untie ends the tie of a turn that has become private. A line that the thread got before then says that it is over.
func (s *Service) untie(ctx context.Context, tx *store.Tx, tie store.Pull) error {
	progress, err := progressOf(tie)
	if err != nil {
		return err
	}
	if err := tx.DeletePull(ctx, tie.ID); err != nil {
		return err
	}
	if progress.Status == "" {
		return nil
	}
	c, err := tx.GetConversation(ctx, tie.ConversationID)
	if err != nil {
		return err
	}
	progress.Status = "Not followed"
	return s.Outbox.KeepLine(ctx, tx, c.App, tie.Message.V, lineOf(tie, progress))
}

// followTitle takes up a new title, and reports whether there was one. These are the line's only words from the forge,
// so the old title stays unless all who can read the thread are known to be allowed them.
func (l *look) followTitle(ctx context.Context) bool {
	title := chat.Clip(l.Masker.MaskInput(l.seen.pull.Title), maxTitle)
	if title == lineOf(l.tie, l.progress).Title {
		return false
	}
	m, err := l.thread(ctx)
	if err != nil {
		return false
	}
	hidden, err := l.hiddenFrom(ctx, m)
	if err != nil || hidden {
		return false
	}
	l.progress.Title = title
	return true
}

// verdict sums up the newest verdicts of the reviewers whom the agent admits.
func (l *look) verdict(ctx context.Context) (forge.Verdict, error) {
	newest := map[chat.PersonID]forge.Verdict{}
	for _, c := range l.seen.comments {
		if c.Verdict == "" || c.Verdict == forge.Commented || c.Author.Bot {
			continue
		}
		admitted, _, err := l.admitsAuthor(ctx, c)
		if err != nil {
			return "", err
		}
		if admitted {
			newest[c.Author.ID] = c.Verdict
		}
	}
	var overall forge.Verdict
	for _, verdict := range newest {
		if overall != forge.ChangesRequested {
			overall = verdict
		}
	}
	return overall, nil
}

// status says how a pull request stands.
func status(pull forge.PullRequest, checks []forge.Check, verdict forge.Verdict, p Progress) string {
	parts := []string{"Open"}
	switch {
	case pull.State == forge.Merged:
		return "Merged"
	case pull.State == forge.Closed:
		return "Closed"
	case pull.Draft:
		parts = []string{"Draft"}
	}
	has := func(state forge.CheckState) bool {
		return slices.ContainsFunc(checks, func(c forge.Check) bool { return c.State == state })
	}
	switch {
	case has(forge.Failed):
		parts = append(parts, "checks failed")
	case has(forge.Pending):
		parts = append(parts, "checks running")
	case has(forge.Passed):
		parts = append(parts, "checks passed")
	}
	switch verdict {
	case forge.Approved:
		parts = append(parts, "approved")
	case forge.ChangesRequested:
		parts = append(parts, "changes requested")
	}
	if p.Conflicts {
		parts = append(parts, "conflicts")
	}
	stuck := has(forge.Failed) && p.Dealt.Tries > maxTries || p.Conflicts && p.Dealt.Conflicts > maxConflicts
	if stuck || p.Dealt.Reviews > maxReviews {
		parts = append(parts, sayTakeOver)
	}
	return strings.Join(parts, " · ")
}
