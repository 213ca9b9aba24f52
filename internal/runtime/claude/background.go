package claude

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"

	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
)

// The program runs commands and subagents in the background as tasks, and calls the model again when one ends.
// Nothing may reach the model between turns, so a turn lasts until its tasks have ended and the agent has heard of it.

// wakeWithin is how long an idle program gets to take up the end of a task. It usually needs a few milliseconds.
const wakeWithin = 5 * time.Second

// reminder takes the commands by their ids. Only the agent can tell a test run from a server that will never end.
const reminder = `These background commands are still running: %s. Your turn stays open until they have ended, and you
are told when each does. Stop with TaskStop any that will not end by itself, such as a server, or whose result you do
not need. Use no other tool now. Then reply "OK", which people will not see. Your answer so far stands.`

// cutSubagent takes a subagent's id.
const cutSubagent = `The subagent that you were waiting for (agentId: %s) was cut off with your turn. It keeps what it
has learnt. If its work is still wanted, resume it with SendMessage.`

// task is an entry in the program's list of what runs in the background.
type task struct {
	ID   string `json:"task_id"`
	Type string `json:"task_type"`
	// Description tells the agent of a command that a subagent left running.
	Description string `json:"description"`
	// Ambient marks the program's own housekeeping.
	Ambient bool `json:"ambient"`
}

const (
	commandTask  = "local_bash"
	subagentTask = "local_agent"
)

// background is a turn's tasks.
type background struct {
	// used is set once the turn has had a task. Without one, the program's result is the turn's end.
	used    bool
	running map[string]task
	// calls has the tool call that started each task, by the task's id. Those in the foreground are here too.
	calls map[string]taskCall
	// reminded holds the commands that the agent has been asked about.
	reminded map[string]bool
	// unheard is set from the end of a task until the agent's next model call, and finished too if nobody stopped it.
	unheard, finished bool
	// idle is true while the program says that neither the agent nor a subagent is at work.
	idle bool
	// wakeTimer runs while the program is idle with the end of a task unheard.
	wakeTimer *time.Timer
}

type taskCall struct {
	id string
	// awaited is set on a subagent that the agent started in the foreground.
	awaited bool
	// answered is set once the call has had its first result, which only says that the task runs on.
	answered bool
}

// busy reports whether the program may yet do something unasked.
func (b *background) busy() bool { return len(b.running) > 0 || b.unheard }

// runsOn reports whether a call that has just had its result goes on as a task. Its end is then the task's.
func (b *background) runsOn(callID string) bool {
	for id := range b.running {
		if b.calls[id].id == callID {
			b.calls[id] = taskCall{id: callID, answered: true}
			return true
		}
	}
	return false
}

// followTasks takes a system line, which may be about the tasks.
func (s *session) followTasks(l line) {
	b := &s.turn.background
	switch l.Subtype {
	case "task_started":
		awaited := l.TaskType == subagentTask && l.ParentTask == "" && !l.Backgrounded
		b.calls[l.TaskID] = taskCall{id: l.ToolUseID, awaited: awaited}
	case "background_tasks_changed":
		b.replace(l.Tasks)
	case "task_notification":
		if call := b.calls[l.TaskID]; call.answered {
			s.Emit(runtime.ToolEnded{ID: call.id, Output: l.Summary, Failed: l.TaskStatus == "failed"})
		}
		delete(b.calls, l.TaskID)
		b.finished = b.finished || l.TaskStatus != "stopped"
		return
	case "session_state_changed":
		b.idle = l.State == "idle"
	default:
		return
	}
	s.settle()
}

func (b *background) replace(tasks []task) {
	before := b.running
	b.running = map[string]task{}
	for _, t := range tasks {
		if !t.Ambient {
			b.running[t.ID] = t
			b.used = true
		}
	}
	for id := range before {
		if _, stays := b.running[id]; !stays {
			b.unheard = true
		}
	}
}

// settle ends the turn if the program has dealt with its messages and has nothing more to do.
func (s *session) settle() {
	t := s.turn
	b := &t.background
	if b.wakeTimer != nil {
		b.wakeTimer.Stop()
		b.wakeTimer = nil
	}
	switch {
	case len(t.open) > 0:
	case !b.used, t.done != runtime.Done{}:
		s.finish()
	case t.stopping && b.busy():
		t.done = runtime.Done{Interrupted: true}
		s.finish()
	case !b.idle:
	case b.unheard:
		s.awaitWake()
	case len(b.running) > 0:
		s.remind()
	default:
		s.finish()
	}
}

// awaitWake goes on without the model call that the end of a task should bring, if that does not come.
func (s *session) awaitWake() {
	t := s.turn
	var timer *time.Timer
	timer = time.AfterFunc(wakeWithin, func() {
		s.Lock()
		defer s.Unlock()
		if s.turn == t && t.background.wakeTimer == timer {
			t.background.unheard = false
			s.settle()
		}
	})
	t.background.wakeTimer = timer
}

// remind asks the agent, once for each command, to stop those that it is not waiting for.
func (s *session) remind() {
	b := &s.turn.background
	commands := map[string]string{}
	for id, running := range b.running {
		if running.Type == commandTask && !b.reminded[id] {
			b.reminded[id] = true
			commands[id] = running.Description
		}
	}
	if len(commands) > 0 {
		quoted, _ := json.Marshal(commands) // texts always encode
		s.turn.muted = true
		s.sendContent(false, piece{Type: "text", Text: runtime.Note(fmt.Sprintf(reminder, quoted))})
	}
}

// interrupt stops the agent, but first moves the subagents that it waits for into the background, which spares them.
// The program will not resume a subagent that was interrupted, but will one that ended together with the program.
func (s *session) interrupt() {
	var spared []string
	for id, call := range s.turn.background.calls {
		if call.awaited {
			s.control(request{Subtype: "background_tasks", ToolUseID: call.id})
			spared = append(spared, id)
		}
	}
	s.control(request{Subtype: "interrupt", CancelQueued: true})
	for _, id := range spared {
		// The interrupted call may never tell the agent the id.
		note := userMessage{Role: "user", Content: []piece{{Type: "text", Text: runtime.Note(fmt.Sprintf(cutSubagent, id))}}}
		stdio.Send(s.Program, userLine{Type: "user", UUID: uuid.NewString(), ShouldQuery: new(false), Message: note})
	}
}
