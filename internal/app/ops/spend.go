package ops

import (
	"context"
	"time"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/money"
	"parley/internal/people/account"
	"parley/internal/people/usage"
	"parley/internal/store"
)

// Spending covers today and the days before it. Without Operate it has only the caller's own.
func (s *Service) Spending(ctx context.Context, by Caller, days int) (resource.Spending, error) {
	if err := by.may(resource.Read); err != nil {
		return resource.Spending{}, err
	}
	rows, err := s.Store.Spending(ctx, store.Day(time.Now())+1-int64(days))
	if err != nil {
		return resource.Spending{}, err
	}
	users, err := s.accountNames(ctx)
	if err != nil {
		return resource.Spending{}, err
	}
	self := by.Person.ID.On(chat.API)
	all := resource.Spending{Spend: []resource.Spend{}}
	var total money.Money
	for _, r := range rows {
		spend := s.spendOf(r, users)
		own := r.Speaker == self || users[self] != "" && spend.User == users[self]
		if by.reaches(r.Agent) && (own || by.Can(resource.Operate)) {
			all.Spend = append(all.Spend, spend)
			total += money.Money(r.Micros)
		}
	}
	all.Cost = total.Dollars()
	return all, nil
}

// spendOf says whose a row of spend is. users has the accounts as they are now.
func (s *Service) spendOf(r store.Spend, users map[chat.Identity]string) resource.Spend {
	spend := resource.Spend{
		Day:    time.Unix(0, 0).UTC().AddDate(0, 0, int(r.Day)).Format(time.DateOnly),
		Agent:  s.Agents.Get().Handle(r.Agent),
		Person: r.Speaker,
		Calls:  r.Calls,
		Tokens: r.Tokens,
		Cost:   money.Money(r.Micros).Dollars(),
	}
	switch {
	case r.Former != "":
		spend.Former = r.Former
		spend.Removed = r.RemovedAt.UTC().Format(time.DateOnly)
	case users[r.Speaker] != "":
		spend.User = users[r.Speaker]
	default:
		// An account that was taken out of the configuration is known only by its own identities.
		_, person := r.Speaker.Split()
		spend.Former = account.NameOf(person)
	}
	return spend
}

// accountNames gives the name of the account to which each identity is linked.
func (s *Service) accountNames(ctx context.Context) (map[chat.Identity]string, error) {
	accounts, err := s.Accounts.All(ctx, s.Store.Queries)
	if err != nil {
		return nil, err
	}
	names := map[chat.Identity]string{}
	for _, a := range accounts {
		for _, id := range a.AllIdentities() {
			names[id] = a.Name
		}
	}
	return names, nil
}

func (s *Service) budget(ctx context.Context, c store.Conversation) (resource.Budget, error) {
	budgets, err := s.Agents.Get()[c.Agent].Budget.Budgets(ctx, s.Store.Queries, c.Root(), c.Agent, "")
	if err != nil {
		return resource.Budget{}, err
	}
	return resource.Budget{Spent: budgets[0].Spent.Dollars(), Cap: budgets[0].Cap.Dollars()}, nil
}

// SetBudget gives a conversation a cap of its own, or with 0 its agent's again. It holds from the next model call.
func (s *Service) SetBudget(
	ctx context.Context, by Caller, id chat.ConversationID, limit money.Money,
) (resource.Budget, error) {
	c, err := s.Access.conversation(ctx, by, resource.Operate, id)
	if err != nil {
		return resource.Budget{}, err
	}
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return usage.SetCap(ctx, tx, by.audited(), c.Root(), limit)
	})
	if err != nil {
		return resource.Budget{}, err
	}
	return s.budget(ctx, c)
}
