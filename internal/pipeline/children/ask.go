package children

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
)

const (
	// Max is how many children one turn can start.
	Max = 8
	// MaxRounds is how many rounds a conversation can have until someone writes to it again.
	MaxRounds = 3
	// MaxName and MaxTask count characters.
	MaxName, MaxTask = 30, 20_000
)

// Task is what one child is to do.
type Task struct {
	Name string `json:"name"`
	Text string `json:"task"`
}

// Refusal tells the agent why no child was started.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Ask stores a running turn's tasks. m is that turn's message. The error may be a Refusal.
func (s *Service) Ask(ctx context.Context, tx store.Owned, turn chat.TurnID, m chat.Inbound, tasks []Task) error {
	tasks, err := tidy(tasks)
	if err != nil {
		return err
	}
	heard, err := tx.LastHeard(ctx, tx.ID)
	if err != nil && !store.NotFound(err) {
		return err
	}
	if err := checkRounds(ctx, tx, turn, heard); err != nil {
		return err
	}
	err = tx.AddRound(ctx, store.AddRoundParams{
		TurnID: turn, ConversationID: tx.ID, Message: store.AsJSON(followup.Request(m)), Heard: heard,
		CreatedAt: store.Now(),
	})
	if err != nil {
		return err
	}
	for i, task := range tasks {
		child := store.AddChildParams{TurnID: turn, Position: int64(i), Name: task.Name, Task: task.Text}
		if err := tx.AddChild(ctx, child); err != nil {
			return err
		}
	}
	return nil
}

// tidy puts each name on one line, and refuses tasks that people could not tell apart or a child could not do.
func tidy(given []Task) (tasks []Task, _ error) {
	if len(given) == 0 || len(given) > Max {
		return nil, refuse("that is %d tasks; give 1 to %d", len(given), Max)
	}
	for _, task := range given {
		name := chat.Visible(strings.Join(strings.Fields(store.Text(task.Name)), " "))
		text := strings.TrimSpace(store.Text(task.Text))
		switch {
		case name == "" || utf8.RuneCountInString(name) > MaxName:
			return nil, refuse("each name takes 1 to %d visible characters", MaxName)
		case text == "" || utf8.RuneCountInString(text) > MaxTask:
			return nil, refuse("each task takes 1 to %d characters", MaxTask)
		case slices.ContainsFunc(tasks, func(other Task) bool { return strings.EqualFold(other.Name, name) }):
			return nil, refuse("two tasks are named %s; give each a name of its own", name)
		}
		tasks = append(tasks, Task{Name: name, Text: text})
	}
	return tasks, nil
}

func checkRounds(ctx context.Context, tx store.Owned, turn chat.TurnID, heard chat.MessageID) error {
	last, err := lastRound(ctx, tx.Queries, tx.ID)
	switch {
	case err != nil:
		return err
	case last.TurnID == turn:
		return refuse("this turn has asked for its children already, and one call takes all the tasks; " +
			"start any others when these have ended")
	case last.IsOpen():
		return refuse("your earlier children are still at work; wait for their results, or ask people to send !stop")
	}
	inARow, err := tx.CountRounds(ctx, tx.ID, heard)
	if err == nil && inARow >= MaxRounds {
		return refuse("you have started children %d times since anyone wrote here, which is the limit; "+
			"say how things stand", MaxRounds)
	}
	return err
}

const sayNotStarted = "The children that this turn asked for were not started."

// EndTurn gives up what a turn has asked for, if people no longer want it, cannot pay for it or may not know of it.
// After any other ending, such as a crash, the children start all the same. If they will start, next is the id of the
// message that will bring their results.
func (s *Service) EndTurn(
	ctx context.Context, tx store.Owned, id chat.TurnID, how event.Ending,
) (next chat.MessageID, _ error) {
	round, err := tx.GetRound(ctx, id)
	if store.NotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	turn, err := tx.GetTurn(ctx, id)
	if err != nil {
		return "", err
	}
	if turn.Private {
		return "", tx.DeleteRound(ctx, id)
	}
	unwanted := how == event.Stopped || how == event.Interrupted || how == event.BudgetHit
	if !unwanted && round.IsOpen() {
		return store.ResultsID(id), nil
	}
	if _, err := tx.Append(ctx, id, event.Notice{Text: sayNotStarted}); err != nil {
		return "", err
	}
	return "", s.stopRound(ctx, tx.Tx, round)
}
