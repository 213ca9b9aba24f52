package command

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"parley/internal/domain/note"
	"parley/internal/gateway/git"
	"parley/internal/pipeline/notes"
	"parley/internal/pipeline/repolist"
)

var remember = command{
	name: "remember",
	args: "[repo [OWNER/NAME]:] TEXT",
	does: "save a note for later threads in this channel or DM, or for a repository",
	acts: always,
	run: func(r running) (Result, error) {
		return r.withNotes("Nothing is saved", r.remember)
	},
}

// KeepsWords reports whether a call's arguments are stored as prose, so that people and channels in them need names.
func (c Call) KeepsWords() bool {
	return c.Name == remember.name || c.Name == listNotes.name || c.Name == setSchedule.name
}

// withNotes runs a command about the thread's notes, and words its refusal.
func (r running) withNotes(refused string, run func(notes.Thread) (Result, error)) (Result, error) {
	thread, err := notes.In(r.ctx, r.tx.Queries, r.accounts, r.Conversation, r.Message)
	if err != nil {
		return Result{}, err
	}
	result, err := run(thread)
	if refusal, ok := errors.AsType[note.Refusal](err); ok {
		return say("%s: %s.", refused, refusal)
	}
	return result, err
}

func (r running) remember(thread notes.Thread) (Result, error) {
	if r.Args == "" {
		return say("Say what, as in !remember we use pnpm. For a repository, begin with repo: or repo OWNER/NAME:")
	}
	// A guest is not to learn which repositories there are.
	if err := thread.MayWrite(r.ctx); err != nil {
		return Result{}, err
	}
	wish := readWish(r.Args)
	text, err := note.Clean(wish.text, r.asks.Masker.MaskInput)
	if err != nil {
		return Result{}, err
	}
	var url string
	if wish.forRepo {
		if url, err = r.noteRepo(wish.repo); err != nil {
			return Result{}, err
		}
	}
	n, err := thread.Draft(r.ctx, text, url, note.Command)
	if err != nil {
		return Result{}, err
	}
	return r.saveNote(n)
}

func (r running) saveNote(n note.Note) (Result, error) {
	if err := notes.Save(r.ctx, r.tx, n, r.auditedSender()); err != nil {
		return Result{}, err
	}
	return say("Saved as note %s, for %s: %s\nSeen by %s. !notes lists, changes and removes notes.",
		n.ID, n.About(), n.Text, n.SeenBy())
}

func (r running) auditedSender() string {
	return fmt.Sprintf("%s (%s)", r.Message.Sender.Shown(), r.sender())
}

// wish is what follows !remember.
type wish struct {
	forRepo bool
	// repo is empty for the thread's only repository.
	repo, text string
}

// marks are those of code and emphasis, which may stand around any word.
const marks = "`*_~"

// forRepo matches "repo:", "repo NAME:" and "repo OWNER/NAME". A note that only begins with that word stays whole.
var forRepo = regexp.MustCompile(strings.ReplaceAll(
	`(?i)^§(?:for\s+)?(?:th(?:e|is)\s+)?repo(?:sitory)?§(?:\s*:(?:§\s)?|\s+(\S+?)\s*:§(?:\s|$)|\s+(\S+/\S+)(?:\s|$))`,
	"§", "["+marks+"]*"))

func readWish(args string) wish {
	found := forRepo.FindStringSubmatch(args)
	if found == nil {
		return wish{text: args}
	}
	name := strings.Trim(found[1]+found[2], marks+`"'<>,`)
	return wish{forRepo: true, repo: name, text: strings.TrimSpace(args[len(found[0]):])}
}

// noteRepo finds a repository that the agent may use. Where outsiders read, it names none that the sender has not.
func (r running) noteRepo(name string) (string, error) {
	if subject := r.Message.Work.URL; subject != "" && name == "" {
		return subject, nil
	}
	repos, err := r.threadRepos()
	if err != nil {
		return "", err
	}
	const sayWhich = "say which repository, as in !remember repo acme/app: we use pnpm"
	switch {
	case name == "" && len(repos) == 1 && !r.Message.Public:
		return repos[0].URL, nil
	case name == "", r.Message.Public && !strings.Contains(name, "/"):
		return "", note.Refusal(sayWhich)
	}
	var has []string
	for _, repo := range repos {
		has = append(has, repo.URL)
	}
	url, err := repolist.Find(r.Agent.RepoPatterns, has, name)
	if err != nil && (r.Message.Public || len(r.Agent.RepoPatterns) == 0) {
		return "", note.Refusal("give the OWNER/NAME or the address of a repository that this agent may use")
	}
	if err != nil {
		return "", note.Refusal(err.Error())
	}
	return url, nil
}

// threadRepos lists the repositories that the thread has, or gets with its next turn.
func (r running) threadRepos() ([]git.Repo, error) {
	list, err := repolist.Load(r.ctx, r.tx.Queries, r.Conversation.ID)
	if err != nil {
		return nil, err
	}
	usual, err := r.usualRepo()
	if err != nil {
		return nil, err
	}
	a := r.Agent
	a.Repos = r.givenRepos()
	urls := list.URLs(a)
	if _, had := list.Get(usual.URL); usual.URL != "" && !had {
		urls = append(urls, usual.URL)
	}
	var repos []git.Repo
	for _, url := range urls {
		if !repolist.Among(repos, url) {
			repos = append(repos, git.Repo{URL: url})
		}
	}
	return repos, nil
}
