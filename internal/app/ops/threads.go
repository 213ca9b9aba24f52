package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/pipeline/repolist"
	"parley/internal/store"
)

// Listing chooses a page.
type Listing struct {
	resource.Filter
	// Since is the earliest last activity. It does not bound the views of what is waiting.
	Since time.Time
	Limit int32
	// After is the Next of the page before, or a conversation's id.
	After string
}

// maxFilter is the most bytes in each of a filter's texts.
const maxFilter = 200

// Threads lists the conversations that were active in a period, the most recent first. Private ones are left out,
// except for the triggers' runs that the caller can read, and for those that wait for the caller.
func (s *Service) Threads(ctx context.Context, by Caller, l Listing) (resource.Page, error) {
	open, err := s.Approvals(ctx, by)
	if err != nil {
		return resource.Page{}, err
	}
	query, err := s.listQuery(ctx, by, l)
	if err != nil {
		return resource.Page{}, err
	}
	if l.View == resource.NeedsMeView || l.View == resource.AskingView {
		if err := s.keepAsking(ctx, &query, open.Approvals, l.View); err != nil {
			return resource.Page{}, err
		}
	}
	rows, err := s.Store.ListConversations(ctx, query)
	if err != nil {
		return resource.Page{}, err
	}
	page := resource.Page{Threads: []resource.Thread{}}
	if len(rows) > int(l.Limit) {
		rows = rows[:l.Limit]
		last := rows[len(rows)-1].Conversation
		// The time is in it, since that conversation may be active again before the next page is asked for.
		page.Next = fmt.Sprint(last.ID, ".", last.UpdatedAt.UnixMicro())
	}
	for _, row := range rows {
		t, err := s.thread(ctx, row, open.Approvals)
		if err != nil {
			return resource.Page{}, err
		}
		page.Threads = append(page.Threads, t)
	}
	return page, nil
}

func (s *Service) listQuery(ctx context.Context, by Caller, l Listing) (store.ListConversationsParams, error) {
	query := store.ListConversationsParams{
		Since:    store.At(l.Since),
		Before:   store.At(time.Now().AddDate(1, 0, 0)),
		PageSize: l.Limit + 1,
		Agents:   wordList(by.agents),
	}
	reader, err := s.Access.accountOf(ctx, by)
	if err != nil {
		return query, err
	}
	query.Account = reader.Name
	query.Identities = wordList(reader.Identities)
	if err := s.applyFilter(&query, l.Filter); err != nil || l.After == "" {
		return query, err
	}
	id, at, _ := strings.Cut(l.After, ".")
	if micros, err := strconv.ParseInt(at, 10, 64); err == nil {
		query.Before, query.BeforeID = store.At(time.UnixMicro(micros)), chat.ConversationID(store.Text(id))
		return query, nil
	}
	last, err := s.Access.readable(ctx, by, chat.ConversationID(l.After))
	query.Before, query.BeforeID = last.UpdatedAt, last.ID
	return query, err
}

func (s *Service) applyFilter(query *store.ListConversationsParams, f resource.Filter) error {
	if max(len(f.Query), len(f.Agent), len(f.Surface), len(f.Repo)) > maxFilter {
		return refuse(Invalid, "a search or a filter can have at most %d bytes", maxFilter)
	}
	if f.View != "" && !slices.Contains(resource.Views, f.View) {
		return refuse(Invalid, "the view %.50q is none of %v", f.View, resource.Views)
	}
	if f.View == resource.RunningView || f.View == resource.FailedView {
		query.State = string(f.View)
	}
	query.Surface = store.Text(f.Surface)
	query.Words = store.TitlePattern(f.Query)
	query.Exact = store.Text(strings.TrimPrefix(strings.TrimSpace(f.Query), "#"))
	agents := s.Agents.Get()
	// An agent that is no longer configured is shown by its id.
	named, _ := agents.Named(f.Agent)
	query.Agent = store.Text(cmp.Or(string(named.ID), f.Agent))
	query.Repo = store.Text(strings.ToLower(strings.TrimSpace(f.Repo)))
	var having []chat.AgentID
	for id, a := range agents {
		matches := func(url string) bool { return strings.Contains(strings.ToLower(url), query.Repo) }
		if slices.ContainsFunc(repolist.List{}.URLs(a), matches) {
			having = append(having, id)
		}
	}
	query.RepoAgents = wordList(having)
	return nil
}

// keepAsking narrows a query to the conversations that wait for a person, or for the caller.
func (s *Service) keepAsking(
	ctx context.Context, query *store.ListConversationsParams, open []resource.Approval, view resource.View,
) error {
	// The earliest activity among them ends the scan.
	query.Since = query.Before
	ids := []chat.ConversationID{"none"}
	for _, a := range open {
		c, err := s.Store.GetConversation(ctx, a.Conversation)
		if err != nil && !store.NotFound(err) {
			return err
		}
		if err != nil || !a.Mine && (view == resource.NeedsMeView || c.Private) {
			continue
		}
		ids = append(ids, c.ID)
		if c.UpdatedAt.Before(query.Since.Time) {
			query.Since = c.UpdatedAt
		}
	}
	query.Chosen = wordList(ids)
	return nil
}

// wordList is how a query takes a list: with a space on both sides of each word, or "" for none.
func wordList[T ~string](words []T) string {
	if len(words) == 0 {
		return ""
	}
	return " " + strings.Join(convert[string](words), " ") + " "
}

// storeTitles gives a title to each conversation that lacks one, so that a search finds it.
func (s *Service) storeTitles(ctx context.Context) error {
	for ctx.Err() == nil {
		ids, err := s.Store.Untitled(ctx)
		if err != nil || len(ids) == 0 {
			return err
		}
		err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			for _, id := range ids {
				if err := tx.StoreTitle(ctx, id, s.Masker); err != nil {
					return err
				}
			}
			return nil
		})
		// A held turn keeps its conversation active and untitled, and must not keep this loop going.
		if err != nil || len(ids) < store.UntitledBatch {
			return err
		}
	}
	return nil
}
