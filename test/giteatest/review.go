package giteatest

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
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
	h.Submit(by, "/issues/resolve_conversation", url.Values{"origin": {"timeline"}, "action": {"Resolve"}, "comment_id": {id}})
}

// Submit signs in as a browser does, and sends a form to an address below the repository's.
func (h *Host) Submit(by forgetest.User, path string, form url.Values) {
	h.t.Helper()
	h.account(by)
	jar, err := cookiejar.New(nil)
	must(h.t, err)
	browser := *h.Client
	browser.Jar = jar
	post := func(address string, form url.Values) {
		h.t.Helper()
		response, err := browser.PostForm(address, form)
		must(h.t, err)
		defer response.Body.Close()
		page, _ := io.ReadAll(response.Body)
		if response.StatusCode != http.StatusOK {
			h.t.Fatalf("POST %s: %s: %.300s", address, response.Status, page)
		}
	}
	post(h.Server.URL+"/user/login", url.Values{"user_name": {string(by)}, "password": {password}})
	root, err := url.Parse(h.Server.URL)
	must(h.t, err)
	for _, cookie := range jar.Cookies(root) {
		if cookie.Name == "_csrf" {
			form.Set("_csrf", cookie.Value)
		}
	}
	post(h.URL()+path, form)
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

func (h *Host) reviews(number int64) (all []*sdk.PullReview) {
	h.t.Helper()
	for page := 1; ; page++ {
		option := sdk.ListPullReviewsOptions{ListOptions: sdk.ListOptions{Page: page, PageSize: 50}}
		reviews, response, err := h.Admin().ListPullReviews(h.Owner, h.Name, number, option)
		if response != nil && response.StatusCode == http.StatusNotFound {
			// It is an issue.
			return nil
		}
		must(h.t, err)
		all = append(all, reviews...)
		if len(reviews) < option.PageSize {
			return slices.DeleteFunc(all, func(r *sdk.PullReview) bool { return r.State == sdk.ReviewStatePending })
		}
	}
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
