package tool

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"parley/internal/domain/forge"
	"parley/internal/domain/policy"
	"parley/internal/gateway/git"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/surface"
)

// itemProperty is the schema of an itemName. With its two types it is no field of a form, so an edit cannot turn a call
// to another item than the one that was examined.
const itemProperty = `"item":{"type":["string","integer"],"description":"Number, OWNER/NAME#NUMBER or link."}`

// itemName is how the agent names a pull request or an issue. It is empty for the one that the thread is about.
type itemName string

// UnmarshalJSON also takes a number.
func (n *itemName) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		*n = itemName(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(n))
}

var itemForms = []*regexp.Regexp{
	regexp.MustCompile(`^(https?://[^/?#\s]+(?:/[^/?#\s]+){2,})/(?:pulls?|issues)/([1-9]\d{0,8})(?:[/?#]\S*)?$`),
	regexp.MustCompile(`^([^#\s]*)#([1-9]\d{0,8})$`),
	regexp.MustCompile(`^()([1-9]\d{0,8})$`),
}

var errNoItem = errors.New("give item as a number, OWNER/NAME#NUMBER or a link")

// parse gives an empty repository if the name has none.
func (n itemName) parse() (repository string, number int64, _ error) {
	for _, form := range itemForms {
		if parts := form.FindStringSubmatch(strings.TrimSpace(string(n))); parts != nil {
			number, err := strconv.ParseInt(parts[2], 10, 64)
			return parts[1], number, err
		}
	}
	return "", 0, errNoItem
}

// item is a pull request or an issue in a repository that the thread may use.
type item struct {
	forge.Item
	host surface.ForgeApp
}

func (e Env) findItem(ctx context.Context, name itemName) (item, error) {
	in, number, err := name.parse()
	if subject := e.Spec.Message().Work; name == "" && subject.Number != 0 {
		in, number, err = subject.URL, subject.Number, nil
	}
	if err != nil {
		return item{}, err
	}
	repo, err := e.findRepository(ctx, in)
	return item{Item: forge.Item{Repository: repo.url, Number: number}, host: repo.host}, err
}

// isSubject reports whether an item is the one that the thread is about.
func (e Env) isSubject(it item) bool {
	subject := e.Spec.Message().Work
	return it.Number == subject.Number && git.Repo{URL: it.Repository}.Is(subject.URL)
}

func (e Env) issueAt(ctx context.Context, it item) (issue forge.Issue, _ error) {
	err := surface.TryBriefly(ctx, func() (err error) {
		issue, err = it.host.Issue(ctx, it.Item)
		return err
	})
	if err != nil {
		return issue, e.notRead(err)
	}
	return issue, nil
}

func (e Env) pullAt(ctx context.Context, it item) (pull forge.PullRequest, _ error) {
	err := surface.TryBriefly(ctx, func() (err error) {
		pull, err = it.host.PullRequest(ctx, it.Item)
		return err
	})
	if err != nil {
		return pull, e.notRead(err)
	}
	return pull, nil
}

// isOwn reports whether an item is the thread's subject, or a pull request from one of the conversation's branches.
func (e Env) isOwn(ctx context.Context, it item) (bool, error) {
	if e.isSubject(it) {
		return true, nil
	}
	issue, err := e.issueAt(ctx, it)
	if err != nil || !issue.IsPull {
		return false, err
	}
	pull, err := e.pullAt(ctx, it)
	return err == nil && e.opened(pull), err
}

// opened reports whether a pull request is from one of the conversation's branches.
func (e Env) opened(pull forge.PullRequest) bool { return !pull.Fork && e.ownsBranch(pull.Head) }

// itemOf finds the item that a call's arguments name.
func (e Env) itemOf(ctx context.Context, request *approval.Call) (item, error) {
	var arguments struct {
		Item itemName `json:"item"`
	}
	if err := json.Unmarshal([]byte(e.Masker.MaskJSON(request.Arguments)), &arguments); err != nil {
		return item{}, err
	}
	return e.findItem(ctx, arguments.Item)
}

// askUnlessOwn has a call ask, where no rule speaks of it, unless its item is the conversation's own.
func askUnlessOwn(ctx context.Context, e Env, request *approval.Call) error {
	it, err := e.itemOf(ctx, request)
	if err != nil {
		return err
	}
	own, err := e.isOwn(ctx, it)
	if !own {
		request.Usual = policy.Ask
	}
	return err
}

// askInPublic is askUnlessOwn for a repository that outsiders may be able to read.
func askInPublic(ctx context.Context, e Env, request *approval.Call) error {
	it, err := e.itemOf(ctx, request)
	if err != nil || e.isSubject(it) {
		return err
	}
	if outsiders, err := it.host.HasOutsiders(ctx, it.Repository); err == nil && !outsiders {
		return nil
	}
	return askUnlessOwn(ctx, e, request)
}
