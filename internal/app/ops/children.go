package ops

import (
	"context"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/money"
	"parley/internal/store"
)

// maxShownChildren is how many of a conversation's newest children it lists.
const maxShownChildren = 40

func (s *Service) childrenOf(ctx context.Context, parent chat.ConversationID) (all []resource.Child, _ error) {
	rows, err := s.Store.ShownChildren(ctx, parent, maxShownChildren)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		spent, err := s.Store.ChildSpend(ctx, parent, row.ConversationID)
		if err != nil {
			return nil, err
		}
		pulls, err := s.pullsOf(ctx, row.ConversationID)
		if err != nil {
			return nil, err
		}
		all = append(all, resource.Child{
			ID: row.ConversationID, Name: row.Name, State: string(row.State),
			Spent: money.Money(spent).Dollars(), Pulls: pulls,
		})
	}
	return all, nil
}

// describeChild gives a child's line its name and its parent's thread.
func (s *Service) describeChild(ctx context.Context, t *resource.Thread, c store.Conversation) error {
	t.Parent, t.Link = c.Parent, ""
	child, err := s.Store.GetChild(ctx, c.ID)
	if err != nil {
		return ignoreErased(err)
	}
	t.Title = chat.Title(child.Name + ": " + t.Title)
	parent, err := s.Access.rootOf(ctx, c)
	t.Link = s.link(parent)
	return ignoreErased(err)
}

func ignoreErased(err error) error {
	if store.NotFound(err) {
		return nil
	}
	return err
}

// refuseChild keeps people's messages from a child, which works on its task alone.
func refuseChild(c store.Conversation) error {
	if !c.IsChild() {
		return nil
	}
	return refuse(Conflict, "conversation %s is a child, and takes no messages; write to its parent, %s", c.ID, c.Parent)
}
