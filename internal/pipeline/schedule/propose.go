package schedule

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/timetable"
	"parley/internal/people/account"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
	"parley/internal/surface"
)

const (
	maxPerPerson = 20
	maxPerPlace  = 20
	maxInAll     = 1000
	// maxPerTurn bounds the proposals that an agent can fill a thread with.
	maxPerTurn = 5

	shownTimes = 3
	confirmFor = 24 * time.Hour
)

// MaySet returns an ask.Refusal unless a person who is present has sent the message.
func MaySet(m chat.Inbound) error {
	author := m.Author()
	tokenOnly := m.Thread.Surface == chat.API && account.NameOf(author.ID) == "" && author.ID != chat.Local.ID
	switch {
	case author.ID == chat.Platform.ID || author.Bot:
		return refuse("Only a person who is here can set a schedule.")
	case tokenOnly:
		return refuse("A schedule runs as a person, and this token belongs to no account.")
	case m.Work.Fork:
		return refuse("A schedule cannot be set on a pull request from a fork.")
	case m.Place.LookUpFailed():
		return refuse("Parley could not find out who reads this channel, so try again in a moment.")
	}
	return nil
}

// Propose puts a schedule to its speaker, and returns what they are shown. Nothing runs until they confirm it, and
// nothing waits for that. The error may be an ask.Refusal.
func (s *Service) Propose(ctx context.Context, tx *store.Tx, from Origin, d Draft) (event.Asked, error) {
	if err := MaySet(from.Message); err != nil {
		return event.Asked{}, err
	}
	if c := from.Conversation; c.Surface == chat.API && c.Private {
		return event.Asked{}, refuse("This run is private and in no channel, and every account could read a schedule's.")
	}
	d.Task = s.Asks.Masker.MaskInput(d.Task)
	c, err := d.check(from.Message)
	if err != nil {
		return event.Asked{}, err
	}
	row := s.newRow(from, c)
	if err := s.checkCounts(ctx, tx.Queries, row); err != nil {
		return event.Asked{}, err
	}
	if err := checkProposals(ctx, tx.Queries, from); err != nil {
		return event.Asked{}, err
	}
	object, err := json.Marshal(row)
	if err != nil {
		return event.Asked{}, err
	}
	request := ask.Request{
		Asked: describe(row, c), Object: string(object), Speaker: from.speaker(), App: row.App, Where: from.Message,
	}
	return request.Asked, s.Asks.Open(ctx, store.Owned{Tx: tx, ID: from.Conversation.ID}, from.Turn, request)
}

func (s *Service) newRow(from Origin, c checked) store.UserSchedule {
	conversation := from.Conversation
	m := followup.Request(from.Message)
	m.Text = c.Task
	row := store.UserSchedule{
		ID: ask.NewID(), Agent: conversation.Agent, App: conversation.App, Surface: conversation.Surface,
		Channel: conversation.Channel, Place: conversation.Place, Private: m.Place.IsPrivateOr(conversation.Private),
		ConversationID: conversation.ID, Identity: from.speaker(), Message: store.AsJSON(m), Cron: c.Line, Zone: c.Zone,
	}
	if on := s.Apps.Get()[row.App].Surface; on != nil && keepsToThread(on, m) {
		row.Thread = conversation.Thread
	}
	return row
}

// keepsToThread reports whether results go to the thread of m, since no thread with the same readers can be begun.
func keepsToThread(on surface.Surface, m chat.Inbound) bool {
	_, beginsThreads := on.(surface.Locator)
	onlyThread := m.Main && m.Thread.Surface != chat.Rooms
	return !beginsThreads || onlyThread || m.Place.Apart
}

func describe(row store.UserSchedule, c checked) event.Asked {
	var next []string
	for _, at := range c.times.Upcoming(time.Now(), shownTimes) {
		next = append(next, timetable.Show(at))
	}
	return event.Asked{
		ID: row.ID, Sort: event.Schedule, Text: chat.Visible(c.Task), Deadline: time.Now().Add(confirmFor),
		Arguments: []event.Argument{
			{Name: "Next", Value: strings.Join(next, "; ")},
			{Name: "Time zone", Value: c.Zone + c.zoneNote},
			{Name: "Cron line", Value: c.Line},
			{Name: "Posted in", Value: chat.Visible(Where(row))},
			{Name: "Runs as", Value: chat.Visible(row.Message.V.Sender.Shown())},
		},
	}
}

// Facts has a line for all that a proposal shows besides its task.
func Facts(a event.Asked) string {
	var lines []string
	for _, argument := range a.Arguments {
		lines = append(lines, argument.Name+": "+argument.Value)
	}
	return strings.Join(lines, "\n")
}

// InWords is a proposal for a conversation that has no thread to draw it in.
func InWords(a event.Asked) string {
	return fmt.Sprintf("%s\n%s\n%s\nSend !approve %s to set it.", a.Heading(), a.Text, Facts(a), a.ID)
}

func checkProposals(ctx context.Context, q *store.Queries, from Origin) error {
	if from.Turn == "" {
		return nil
	}
	asked, err := q.TurnAsks(ctx, from.Conversation.ID, from.Turn)
	var count int
	for _, a := range asked {
		if a.V.Sort == event.Schedule {
			count++
		}
	}
	if count >= maxPerTurn {
		return refuse("The limit is %d proposed schedules in a turn.", maxPerTurn)
	}
	return err
}

// checkCounts refuses a schedule that would be one too many. Paused ones count.
func (s *Service) checkCounts(ctx context.Context, q *store.Queries, added store.UserSchedule) error {
	all, err := q.ListUserSchedules(ctx)
	if err != nil {
		return err
	}
	author, err := s.Asks.Actor(ctx, q, added.Message.V.Sender, added.Surface, "")
	if err != nil {
		return err
	}
	var own, here int
	for _, row := range all {
		if author.Is(row.Identity) {
			own++
		}
		if row.Surface == added.Surface && row.Channel == added.Channel && row.Channel != "" {
			here++
		}
	}
	const advice = "Remove one with !schedules remove ID."
	switch {
	case own >= maxPerPerson:
		return refuse("The limit is %d schedules for a person, and you have that many. %s", maxPerPerson, advice)
	case here >= maxPerPlace:
		return refuse("The limit is %d schedules in a channel, and this one has that many. %s", maxPerPlace, advice)
	case len(all) >= maxInAll:
		return refuse("The limit is %d schedules on a server, and this one has that many. %s", maxInAll, advice)
	}
	return nil
}

// Check implements ask.Schedules.
func (s *Service) Check(ctx context.Context, tx *store.Tx, proposal store.Ask) error {
	row, err := proposed(ctx, tx.Queries, proposal)
	if err != nil {
		return err
	}
	// This row's lock keeps two confirmations from both taking the last place.
	if _, err := tx.AddSchedule(ctx, tickKey(""), store.Now()); err != nil {
		return err
	}
	return s.checkCounts(ctx, tx.Queries, row)
}

// Confirm implements ask.Schedules.
func (s *Service) Confirm(ctx context.Context, tx *store.Tx, proposal store.Ask, by ask.Actor) error {
	row, err := proposed(ctx, tx.Queries, proposal)
	if err != nil {
		return err
	}
	err = tx.AddUserSchedule(ctx, store.AddUserScheduleParams{
		ID: row.ID, Agent: row.Agent, App: row.App, Surface: row.Surface, Channel: row.Channel, Thread: row.Thread,
		Place: row.Place, Private: row.Private, ConversationID: row.ConversationID, Identity: row.Identity,
		Message: row.Message, Cron: row.Cron, Zone: row.Zone, CreatedAt: store.Now(),
	})
	if err != nil {
		return err
	}
	if _, err := tx.AddSchedule(ctx, tickKey(row.ID), store.Now()); err != nil {
		return err
	}
	return audit(ctx, tx, by.Audited(), row, "set")
}

// proposed reads the schedule of a proposal. Its channel may have a new id since, and a room may have become private.
func proposed(ctx context.Context, q *store.Queries, proposal store.Ask) (row store.UserSchedule, _ error) {
	if err := json.Unmarshal([]byte(proposal.Arguments), &row); err != nil {
		return row, fmt.Errorf("read a proposed schedule: %w", err)
	}
	c, err := q.GetConversation(ctx, proposal.ConversationID)
	row.Channel = c.Channel
	if row.Surface == chat.Rooms {
		row.Private = c.Private
	}
	return row, err
}
