package giteatest

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/forge"
	"parley/test/forgetest"
)

var reviewStates = map[forge.Verdict]sdk.ReviewStateType{
	forge.Commented: sdk.ReviewStateComment, forge.Approved: sdk.ReviewStateApproved,
	forge.ChangesRequested: sdk.ReviewStateRequestChanges,
}

// Review implements forgetest.Host.
func (h *Host) Review(by forgetest.User, number int64, r forgetest.Review) {
	h.t.Helper()
	option := sdk.CreatePullReviewOptions{State: reviewStates[cmp.Or(r.Verdict, forge.Commented)], Body: r.Body}
	for _, c := range r.Comments {
		comment := sdk.CreatePullReviewComment{Path: c.Lines.Path, Body: c.Body, NewLineNum: int64(c.Lines.Last)}
		if c.Lines.Old {
			comment.OldLineNum, comment.NewLineNum = comment.NewLineNum, 0
		}
		option.Comments = append(option.Comments, comment)
	}
	_, _, err := h.As(by).CreatePullReview(h.Owner, h.Name, number, option)
	must(h.t, err)
}

// Reply implements forgetest.Host, through the form on the pull request's page. The API has no such call.
func (h *Host) Reply(by forgetest.User, number int64, to, body string) {
	h.t.Helper()
	root := h.lineComment(number, to)
	form := url.Values{
		"origin": {"timeline"}, "content": {body}, "path": {root.Path}, "reply": {fmt.Sprint(root.ReviewID)},
		"side": {"proposed"}, "line": {fmt.Sprint(max(root.LineNum, root.OldLineNum))}, "single_review": {"true"},
	}
	if root.OldLineNum > 0 {
		form.Set("side", "previous")
	}
	h.Submit(by, fmt.Sprintf("/pulls/%d/files/reviews/comments", number), form)
}

// Resolve marks the review thread whose first comment has this text, as the button on the page does.
func (h *Host) Resolve(by forgetest.User, number int64, text string) {
	h.t.Helper()
	id := fmt.Sprint(h.lineComment(number, text).ID)
	form := url.Values{"origin": {"timeline"}, "action": {"Resolve"}, "comment_id": {id}}
	h.Submit(by, "/issues/resolve_conversation", form)
}

func (h *Host) lineComment(number int64, text string) *sdk.PullReviewComment {
	h.t.Helper()
	all := h.lineComments(number, h.reviews(number))
	i := slices.IndexFunc(all, func(c *sdk.PullReviewComment) bool { return strings.Contains(c.Body, text) })
	if i < 0 {
		h.t.Fatalf("no comment on lines has %q", text)
	}
	return all[i]
}

// reviews lists those that have been submitted. An issue has none.
func (h *Host) reviews(number int64) []*sdk.PullReview {
	h.t.Helper()
	all := everyPage(h.t, func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		return h.Admin().ListPullReviews(h.Owner, h.Name, number, sdk.ListPullReviewsOptions{ListOptions: page})
	})
	return slices.DeleteFunc(all, func(r *sdk.PullReview) bool { return r.State == sdk.ReviewStatePending })
}

func (h *Host) lineComments(number int64, reviews []*sdk.PullReview) (all []*sdk.PullReviewComment) {
	h.t.Helper()
	for _, r := range reviews {
		comments, _, err := h.Admin().ListPullReviewComments(h.Owner, h.Name, number, r.ID)
		must(h.t, err)
		all = append(all, comments...)
	}
	slices.SortFunc(all, func(a, b *sdk.PullReviewComment) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// Posts implements forgetest.Host. A review thread is the comments on one line, as on the page of files.
func (h *Host) Posts(number int64) (all []forgetest.Post) {
	h.t.Helper()
	// Posts of every kind are counted together, so their ids give their order.
	byID := map[int64]forgetest.Post{}
	comments, _, err := h.Admin().ListIssueComments(h.Owner, h.Name, number, sdk.ListIssueCommentOptions{})
	must(h.t, err)
	for _, c := range comments {
		if c.Poster.UserName == string(Bot) {
			byID[c.ID] = forgetest.Post{Body: c.Body}
		}
	}
	reviews := h.reviews(number)
	for verdict, state := range reviewStates {
		for _, r := range reviews {
			if r.State == state && r.Reviewer.UserName == string(Bot) && r.Body != "" {
				_, digits, _ := strings.Cut(r.HTMLURL, "#issuecomment-")
				id, err := strconv.ParseInt(digits, 10, 64)
				must(h.t, err)
				byID[id] = forgetest.Post{Body: r.Body, Verdict: verdict}
			}
		}
	}
	first := map[forge.Lines]string{}
	for _, c := range h.lineComments(number, reviews) {
		line := int(max(c.LineNum, c.OldLineNum))
		lines := forge.Lines{Path: c.Path, First: line, Last: line, Old: c.OldLineNum > 0}
		if c.Reviewer.UserName == string(Bot) {
			byID[c.ID] = forgetest.Post{Body: c.Body, Lines: lines, ReplyTo: first[lines]}
		}
		first[lines] = cmp.Or(first[lines], c.Body)
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		all = append(all, byID[id])
	}
	return all
}
