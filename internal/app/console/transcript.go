package console

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/diff"
	"parley/internal/domain/event"
)

const (
	turnsPerPage = 30
	// colourEditsFor is how long a page or an update may spend on colouring its edits.
	colourEditsFor = 15 * time.Millisecond
)

// conversationView is how a conversation stands now.
type conversationView struct {
	resource.Conversation
	Asks    []resource.ApprovalInFull
	Pending []ops.Pending
	// Why says what holds the pending messages up, if Parley has said.
	Why string
	// Cut is the turn that can be continued, if there is one.
	Cut chat.TurnID
	// Changed has what the last turns did to the files.
	Changed map[chat.TurnID]diff.Stat
	colours *palette
}

// isBusy reports whether a stop would end anything.
func (c conversationView) isBusy() bool {
	return c.State == "running" || slices.ContainsFunc(c.Children, resource.Child.AtWork)
}

func (v *visit) conversation() (c conversationView, err error) {
	id := v.conversationID()
	c.colours = paletteFor(colourEditsFor)
	if c.Conversation, err = v.Ops.Conversation(v.ctx, v.by, id); err != nil {
		return c, err
	}
	if c.Cut, err = v.Ops.Continuable(v.ctx, v.by, id); err != nil {
		return c, err
	}
	if c.Pending, c.Why, err = v.Ops.Pending(v.ctx, v.by, id); err != nil {
		return c, err
	}
	if c.Changed, err = v.Ops.ChangedByTurn(v.ctx, v.by, id); err != nil {
		return c, err
	}
	waiting, err := v.Ops.ApprovalsIn(v.ctx, v.by, id)
	if err != nil {
		return c, err
	}
	for _, a := range waiting {
		full, err := v.Ops.Approval(v.ctx, v.by, a.ID)
		if err != nil {
			return c, err
		}
		c.Asks = append(c.Asks, full)
	}
	return c, nil
}

func showConversation(v *visit) error {
	// The access check comes first, since Latest has none.
	c, err := v.conversation()
	if err != nil {
		return err
	}
	latest, err := v.Ops.Latest(v.ctx, c.ID, turnsPerPage)
	if err != nil {
		return err
	}
	after := v.number("from", latest+1, math.MaxInt64) - 1
	sheet, err := v.Ops.Sheet(v.ctx, v.by, c.ID, after, turnsPerPage)
	// Long turns fill a page sooner, and the conversation still opens at its end.
	for err == nil && sheet.Next != 0 && v.value("from") == "" {
		after = sheet.Next
		sheet, err = v.Ops.Sheet(v.ctx, v.by, c.ID, after, turnsPerPage)
	}
	f := frame{Styles: []string{"transcript.css"}, Scripts: []string{"transcript.js"}}
	if sheet.Next == 0 {
		f.Live = withQuery(threadPath(c.ID)+"/live", "since", fmt.Sprint(sheet.Mark))
	}
	c.colours = paletteFor(colourEditsFor)
	return v.showTab(f, conversationPage(v.by, c, sheet, after > 0), err)
}

// earlierSteps gives what takes the place of a turn's button for its earlier steps.
func earlierSteps(v *visit) error {
	first := v.number("turn", 0, math.MaxInt64)
	steps, err := v.Ops.EarlierSteps(v.ctx, v.by, v.conversationID(), first, v.number("before", 0, math.MaxInt64))
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, stepList(v.conversationID(), first, steps, paletteFor(colourEditsFor)))
}

func liveConversation(v *visit) error {
	if v.value("only") == "heading" {
		return liveHeading(v)
	}
	follower := &ops.Follower{ID: v.conversationID(), Mark: v.resumeAt()}
	sent := sentParts{}
	return v.stream(follower.ID, func() (update, error) {
		news, err := v.Ops.Follow(v.ctx, v.by, follower)
		if err != nil {
			return update{}, err
		}
		c, err := v.conversation()
		if err != nil {
			return update{}, err
		}
		u := update{parts: newsParts(c, news), mark: follower.Mark, more: news.More}
		if u.more {
			return u, nil
		}
		for turn, stat := range c.Changed {
			sent.add(v, &u, string(turn), changesLink(c.ID, turn, stat))
		}
		sent.add(v, &u, "state", conversationState(v.by, c))
		sent.add(v, &u, "foot", conversationFoot(c.Conversation))
		sent.add(v, &u, "title", conversationTitle(c.Conversation))
		sent.add(v, &u, "facts", conversationFacts(c.Conversation))
		return u, nil
	})
}

func newsParts(c conversationView, news ops.Update) (parts []templ.Component) {
	if news.Stale {
		return []templ.Component{reload}
	}
	if news.Turn != nil {
		parts = append(parts, turnView(c, *news.Turn))
	}
	for _, step := range news.Steps {
		parts = append(parts, stepView(step, c.colours))
	}
	for _, aside := range news.Asides {
		parts = append(parts, asideView(aside))
	}
	return parts
}

func shownTodos(items []event.Todo) (todos []chat.Todo) {
	for _, item := range items {
		todos = append(todos, item.Shown())
	}
	return todos
}

func toolTone(tool resource.Tool) string {
	if tool.Failed {
		return "bad"
	}
	return ""
}

// callSummary is what a folded call shows beside its name.
func callSummary(tool resource.Tool) string {
	var arguments []string
	for _, a := range tool.Arguments {
		arguments = append(arguments, a.Name+": "+chat.Clip(a.Value, 200))
	}
	return chat.Clip(cmp.Or(tool.Detail, strings.Join(arguments, ", ")), 200)
}

// shownArguments leaves out an argument that the call's line or its diff has in full.
func shownArguments(tool resource.Tool) []event.CallArgument {
	const fitsLine = 40
	all := tool.Arguments
	if len(all) == 0 && len(tool.Edits) == 0 && len(tool.Detail) > fitsLine {
		all = []event.CallArgument{{Name: "on", Value: tool.Detail}}
	}
	return slices.DeleteFunc(slices.Clone(all), func(a event.CallArgument) bool {
		isPath := func(edit event.FileEdit) bool { return edit.Path == a.Value }
		return a.Value == "" || slices.ContainsFunc(tool.Edits, isPath)
	})
}

func editedFile(edit event.FileEdit) diff.File { return diff.File{Path: edit.Path, Hunks: edit.Diff} }

// editedLines counts the lines that a call adds and removes.
func editedLines(tool resource.Tool) (added, removed int) {
	for _, edit := range tool.Edits {
		for _, line := range editedFile(edit).Lines() {
			switch line.Kind {
			case diff.Inserted:
				added++
			case diff.Removed:
				removed++
			default:
			}
		}
	}
	return added, removed
}
