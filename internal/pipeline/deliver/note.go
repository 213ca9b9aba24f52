package deliver

import (
	"fmt"
	"strings"
	"time"

	"parley/internal/domain/event"
)

const (
	// quick is how long a turn may take without a note.
	quick = 2500 * time.Millisecond
	// tick is how often the clock moves.
	tick = 3 * time.Second
)

func hasContent(s *event.Summary) bool {
	return s.Len() > 0 || len(s.Tools) > 0 || len(s.Notices) > 0 || len(s.Remarks) > 0 || len(s.Todos) > 0
}

// noteAt returns the note above an answer, and when time alone will next change it.
// Any words come with a note, since it cannot be known yet that the turn will be quick.
func noteAt(s *event.Summary, now time.Time) (note string, ticks time.Time) {
	work := strings.TrimPrefix(joinNote(event.Score(s.Todos), tally(s.Tools)), separator)
	if s.End != nil {
		took := s.EndedAt.Sub(s.StartedAt)
		if took <= quick && work == "" {
			return "", time.Time{}
		}
		if s.End.Ending == event.Lost || s.End.Ending == event.Retried {
			// The ending was written at the restart, so the time in between was not work.
			return joinNote("Cut short", work), time.Time{}
		}
		shown := max(took.Round(time.Second), time.Second)
		return joinNote("Worked for "+clockFace(shown), work), time.Time{}
	}

	if s.Waiting > 0 {
		// A clock that ticked for an hour would spend the app's edits.
		return joinNote("Waiting for a person", work), time.Time{}
	}
	elapsed := now.Sub(s.StartedAt)
	if elapsed < quick && !hasContent(s) && s.WaitingFor == "" {
		return "", s.StartedAt.Add(quick)
	}
	state := "Working"
	if s.WaitingFor != "" {
		state = "Waiting for " + oneLine(s.WaitingFor)
	}
	if s.Held != nil && elapsed >= time.Minute {
		// A held turn may be waiting for its speaker, which others cannot see.
		shown := elapsed.Truncate(time.Minute)
		return joinNote(state, clockFace(shown), work), s.StartedAt.Add(shown + time.Minute)
	}
	// The clock shows 3s from the moment that a turn stops being quick.
	early := tick - quick
	shown := (elapsed + early).Truncate(tick)
	return joinNote(state, clockFace(shown), work, doing(s)), s.StartedAt.Add(shown + tick - early)
}

// doing names the newest call that is running.
func doing(s *event.Summary) string {
	t, ok := s.Running()
	switch {
	case !ok || t.Detail == "":
		return ""
	case t.Subagent > 0:
		return "now, in a subagent: " + oneLine(t.Detail)
	default:
		return "now: " + oneLine(t.Detail)
	}
}

const separator = " · "

func joinNote(first string, more ...string) string {
	var note strings.Builder
	note.WriteString(first)
	for _, m := range more {
		if m != "" {
			note.WriteString(separator + m)
		}
	}
	return note.String()
}

func clockFace(d time.Duration) string {
	seconds := int(max(d, 0).Seconds())
	switch {
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
	}
}

// tally lists tools in the order of their first use, as in "shell ×3, edit".
func tally(tools []event.Tool) string {
	var names []string
	uses := map[string]int{}
	for _, t := range tools {
		uses[t.Name]++
		if uses[t.Name] == 1 {
			names = append(names, t.Name)
		}
	}
	for i, name := range names {
		if uses[name] > 1 {
			names[i] = fmt.Sprintf("%s ×%d", name, uses[name])
		}
	}
	return strings.Join(names, ", ")
}

var activities = map[string]string{
	event.Shell:     "is running a command",
	event.Edit:      "is editing files",
	event.Read:      "is reading files",
	event.Fetch:     "is fetching a page",
	event.WebSearch: "is searching the web",
}

// activity is the status line for a turn, or "" once it has ended.
func activity(s *event.Summary) string {
	t, running := s.Running()
	switch {
	case s.End != nil:
		return ""
	case s.Waiting > 0:
		return paused
	case s.WaitingFor != "":
		return "is waiting for " + oneLine(s.WaitingFor)
	case !running:
		return "is thinking"
	case activities[t.Name] != "":
		return activities[t.Name]
	default:
		return "is using a tool"
	}
}
