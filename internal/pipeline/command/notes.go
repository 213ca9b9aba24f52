package command

import (
	"fmt"
	"slices"
	"strings"

	"parley/internal/domain/note"
	"parley/internal/gateway/git"
	"parley/internal/pipeline/notes"
)

var listNotes = command{
	name: "notes",
	args: "[repo OWNER/NAME|change ID TEXT|remove ID]",
	does: "list the notes that hold here, or change or remove one",
	acts: always,
	run: func(r running) (Result, error) {
		return r.withNotes("Nothing has changed", r.notes)
	},
}

const sayNotesUse = "!notes change ID TEXT changes one, and !notes remove ID removes it."

func (r running) notes(thread notes.Thread) (Result, error) {
	_, rest := r.Split()
	about := Call{Args: rest}
	switch r.word() {
	case "", "list":
		return r.showThreadsNotes(thread)
	case "repo":
		return r.showReposNotes(thread, about)
	case "change", "edit":
		return r.changeNote(thread, about)
	case "remove", "delete", "forget":
		return r.removeNote(thread, about)
	}
	return say("!notes lists the notes that hold here, and !notes repo OWNER/NAME another repository's. %s", sayNotesUse)
}

func (r running) showThreadsNotes(thread notes.Thread) (Result, error) {
	repos, err := r.threadRepos()
	if err != nil {
		return Result{}, err
	}
	all, err := thread.Notes(r.ctx, repos)
	if err != nil {
		return Result{}, err
	}
	return r.showNotes(thread, all)
}

func (r running) showReposNotes(thread notes.Thread, about Call) (Result, error) {
	name, _ := about.Split()
	if name == "" {
		return say("Say which one, as in !notes repo acme/app.")
	}
	if err := thread.MayBrowse(r.ctx); err != nil {
		return Result{}, err
	}
	url, err := r.noteRepo(name)
	if err != nil {
		return Result{}, err
	}
	all, err := thread.Notes(r.ctx, []git.Repo{{URL: url}})
	if err != nil {
		return Result{}, err
	}
	return r.showNotes(thread, slices.DeleteFunc(all, func(n note.Note) bool { return n.Kind != note.Repository }))
}

func (r running) showNotes(thread notes.Thread, all []note.Note) (Result, error) {
	if len(all) == 0 {
		return say("No note holds here. !remember TEXT saves one.")
	}
	var lines []string
	var lastHeading string
	for _, n := range all {
		if heading := fmt.Sprintf("For %s, seen by %s:", n.About(), n.SeenBy()); heading != lastHeading {
			lines = append(lines, heading)
			lastHeading = heading
		}
		served, err := thread.Serves(r.ctx, r.Agent.Allow, n)
		if err != nil {
			return Result{}, err
		}
		origin := n.Author.Shown() + ", " + n.WrittenAt.UTC().Format("2 Jan 2006")
		if n.Source == note.Proposal {
			origin += ", in an agent's words"
		}
		if !served {
			origin += "; not given to " + r.Agent.Handle + ", which does not serve its author"
		}
		lines = append(lines, fmt.Sprintf("%s · %s (%s)", n.ID, n.Text, origin))
	}
	return say("%s\n%s", strings.Join(lines, "\n"), sayNotesUse)
}

// namedNote finds the note whose id opens a call's arguments, if the sender may write here.
func (r running) namedNote(thread notes.Thread, about Call) (note.Note, error) {
	if err := thread.MayWrite(r.ctx); err != nil {
		return note.Note{}, err
	}
	// The lock keeps a change from bringing back a note that another node is removing.
	if err := r.tx.LockNotes(r.ctx); err != nil {
		return note.Note{}, err
	}
	// A colon may follow the id.
	n, err := thread.Find(r.ctx, strings.Trim(about.First(), marks+":"))
	if err != nil {
		return n, err
	}
	if thread.Stranger && !n.From.Direct {
		return n, note.Refusal("only the team's own members change the notes that others' threads follow")
	}
	return n, nil
}

func (r running) changeNote(thread notes.Thread, about Call) (Result, error) {
	n, err := r.namedNote(thread, about)
	if err != nil {
		return Result{}, err
	}
	_, text := about.Split()
	if text, err = note.Clean(text, r.asks.Masker.MaskInput); err != nil {
		return Result{}, err
	}
	if n, err = thread.Redraft(r.ctx, n, text); err != nil {
		return Result{}, err
	}
	return r.saveNote(n)
}

func (r running) removeNote(thread notes.Thread, about Call) (Result, error) {
	n, err := r.namedNote(thread, about)
	if err != nil {
		return Result{}, err
	}
	if _, more := about.Split(); more != "" {
		return Result{}, note.Refusal("give one id, and nothing after it")
	}
	if err := notes.Remove(r.ctx, r.tx, n, r.auditedSender()); err != nil {
		return Result{}, err
	}
	return say("Note %s is removed, and agents are told so with their next turn. It said: %s", n.ID, n.Text)
}
