package ops

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/timetable"
	"parley/internal/pipeline/files"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/surface/room"
)

// Post is a post in a room, with its author.
type Post struct {
	store.RoomPost
	Author chat.Person
}

// PostsPerPage is how many posts Posts gives.
const PostsPerPage = 50

func (s *Rooms) posts(rows []store.RoomPost) (all []Post) {
	for _, row := range rows {
		all = append(all, Post{row, s.Hub.Person(row.Person)})
	}
	return all
}

// Posts gives the last page of a thread before a time, or with the zero time its newest.
func (s *Rooms) Posts(ctx context.Context, by Caller, r Room, thread string, before time.Time) ([]Post, error) {
	query := store.RoomPostsParams{
		RoomID:   r.ID,
		Thread:   thread,
		Before:   store.At(before),
		Account:  by.Account(),
		PageSize: PostsPerPage,
	}
	rows, err := s.Hub.Page(ctx, s.Store.Queries, query)
	return s.posts(rows), err
}

// PostAfter finds the post that comes n posts after the first one past a time. It is zero if the thread ends before.
func (s *Rooms) PostAfter(
	ctx context.Context, by Caller, r Room, thread string, after store.Time, n int32,
) (store.LaterPostRow, error) {
	query := store.LaterPostParams{RoomID: r.ID, Thread: thread, After: after, Account: by.Account(), Skip: n}
	later, err := s.Store.LaterPost(ctx, query)
	if store.NotFound(err) {
		err = nil
	}
	return later, err
}

// MaxRevised is the most posts that Revised gives. A reader that gets so many may have missed others.
const MaxRevised = 50

// Revised gives a room's posts that are new or changed since a revision.
func (s *Rooms) Revised(ctx context.Context, by Caller, r Room, since int64) ([]Post, error) {
	rows, err := s.Store.RevisedPosts(ctx, r.ID, since, by.Account())
	return s.posts(rows), err
}

// RoomPost finds a post that the caller can see.
func (s *Rooms) RoomPost(ctx context.Context, by Caller, r Room, id string) (Post, error) {
	p, err := s.Store.GetRoomPost(ctx, r.ID, chat.MessageID(store.Text(id)))
	if store.NotFound(err) || p.Audience != "" && p.Audience != by.Account() {
		return Post{}, refuse(NotFound, "that room has no such post")
	}
	return Post{p, s.Hub.Person(p.Person)}, err
}

// Writing is what a person posts.
type Writing struct {
	Room, Thread, Text string
	// Files have been staged.
	Files []store.File
	// Key, if set, makes a repeat add nothing.
	Key string
	// Zone is the name of the writer's time zone, if their browser gives it.
	Zone string
}

// MaxFiles is how many files go with one post.
const MaxFiles = resource.MaxFiles

// Stage keeps a file for a post that is to come.
func (s *Rooms) Stage(ctx context.Context, by Caller, id, name string, content io.Reader) (store.File, error) {
	if _, err := s.open(ctx, by, id); err != nil {
		return store.File{}, err
	}
	f, err := s.Files.Stage(ctx, name, content)
	if refusal, ok := errors.AsType[files.Refusal](err); ok {
		return f, refuse(Invalid, "%s was not sent: %s", f.Name, refusal)
	}
	return f, err
}

// Write posts in a room. The post and the agents' copies of it are stored together.
func (s *Rooms) Write(ctx context.Context, by Caller, w Writing) (store.RoomPost, error) {
	r, err := s.open(ctx, by, w.Room)
	if err != nil {
		return store.RoomPost{}, err
	}
	w.Text = tidyText(w.Text)
	if err := s.checkWriting(ctx, by, r, w); err != nil {
		return store.RoomPost{}, err
	}
	text, err := s.screen(ctx, by, w.Text)
	if err != nil {
		return store.RoomPost{}, err
	}
	p := store.RoomPost{
		RoomID:  r.ID,
		Thread:  w.Thread,
		Person:  by.Person.ID,
		Content: store.AsJSON(store.Said{Text: text}),
	}
	if w.Key != "" {
		p.OnceKey = string(messageID(string(by.Person.ID), w.Key))
	}
	for _, f := range w.Files {
		p.Content.V.Files = append(p.Content.V.Files, chat.File{Ref: f.ID, Name: f.Name, Size: f.Size})
	}
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		var added bool
		p, added, err = s.Hub.Add(ctx, tx, p)
		if err != nil || !added {
			return err
		}
		for _, f := range w.Files {
			if err := room.Keep(ctx, tx, r.ID, f.ID); err != nil {
				return err
			}
		}
		return s.copyToAgents(ctx, tx, r.Room, p, w.Zone)
	})
	return p, err
}

func tidyText(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }

func checkPost(text string, hasFiles bool) error {
	switch {
	case len(text) > room.MaxText:
		return refuse(Invalid, "the message is over 64 KiB; attach it as a file")
	case text == "" && !hasFiles:
		return refuse(Invalid, "the message is empty")
	}
	return nil
}

func (s *Rooms) checkWriting(ctx context.Context, by Caller, r Room, w Writing) error {
	if err := checkPost(w.Text, len(w.Files) > 0); err != nil || w.Thread == room.MainLine {
		return err
	}
	root, err := s.RoomPost(ctx, by, r, w.Thread)
	if err != nil {
		return err
	}
	if root.Thread != room.MainLine || root.Audience != "" {
		return refuse(Invalid, "a sub-thread hangs from a post that everyone sees in the main line")
	}
	return nil
}

// screen returns a post's text with its secrets masked, and refuses a text that seems to hold a key.
func (s *Rooms) screen(ctx context.Context, by Caller, text string) (string, error) {
	m := chat.Inbound{Address: chat.Address{Thread: chat.Thread{Surface: chat.Rooms}}, Sender: by.Person, Text: text}
	if err := s.Inbox.RemoveKeys(ctx, &m); err != nil {
		return "", err
	}
	if m.Leaked {
		return "", refuse(Invalid, "that looks as if it holds a key, so it was not posted; add keys under Logins")
	}
	return m.Text, nil
}

// copyToAgents puts a new post in the inbox of each agent that hears it.
func (s *Rooms) copyToAgents(ctx context.Context, tx *store.Tx, r store.Room, p store.RoomPost, zone string) error {
	m, err := s.Hub.Inbound(ctx, tx.Queries, r, p)
	if err != nil {
		return err
	}
	if _, known := timetable.Zone(zone); known {
		m.Zone = zone
	}
	hearers, err := s.Hub.Recipients(ctx, tx.Queries, r, m)
	if err != nil {
		return err
	}
	for _, a := range hearers {
		if err := s.Inbox.Add(ctx, tx, s.Hub.App(a), m); err != nil {
			return err
		}
	}
	return nil
}

// agentPost finds a post by an agent in a room that the caller can act in.
func (s *Rooms) agentPost(ctx context.Context, by Caller, id, post string) (Post, surface.App, error) {
	r, err := s.Get(ctx, by, id)
	if err != nil {
		return Post{}, surface.App{}, err
	}
	if !r.Acts {
		return Post{}, surface.App{}, refuse(Forbidden, "%s", r.Closed)
	}
	p, err := s.RoomPost(ctx, by, r, post)
	if err != nil {
		return Post{}, surface.App{}, err
	}
	a, _ := room.AgentOf(p.Person)
	app, configured := s.Apps.Get()[room.AppID(a)]
	if !configured {
		return Post{}, surface.App{}, refuse(Conflict, "no agent that is here now wrote that")
	}
	return p, app, nil
}

// formFor is how long a press of a button or a form may take.
const formFor = 20 * time.Second

// Press is a press of a post's button, and with values the form that it opened. ref is the button's or the form's.
func (s *Rooms) Press(
	ctx context.Context, by Caller, id, post, ref string, values chat.Values,
) (chat.Response, error) {
	p, app, err := s.agentPost(ctx, by, id, post)
	if err != nil {
		return chat.Response{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, formFor)
	defer cancel()
	who := by.Person.ID.On(chat.Rooms)
	if values != nil {
		return s.Inbox.Sink(app).Fill(ctx, chat.Submission{By: who, Ref: ref, Values: values}), nil
	}
	in := chat.Address{Thread: chat.Thread{Channel: p.RoomID}}
	return s.Inbox.Sink(app).Click(ctx, chat.Click{By: who, Ref: ref, In: in, Message: p.ID}), nil
}

// RoomFile opens a file of a post.
func (s *Rooms) RoomFile(
	ctx context.Context, by Caller, id, post, file string,
) (content *os.File, name string, _ error) {
	r, err := s.Get(ctx, by, id)
	if err != nil {
		return nil, "", err
	}
	p, err := s.RoomPost(ctx, by, r, post)
	if err != nil {
		return nil, "", err
	}
	if !slices.ContainsFunc(p.Content.V.Files, func(f chat.File) bool { return f.Ref == file }) {
		return nil, "", refuse(NotFound, "that post has no such file")
	}
	f, err := s.Store.GetFile(ctx, file)
	if err != nil {
		return nil, "", err
	}
	content, err = s.Files.Open(ctx, f)
	return content, f.Name, err
}

// Present lists the conversations in a thread.
func (s *Rooms) Present(ctx context.Context, r Room, thread string) ([]store.Conversation, error) {
	return s.Store.ConversationsIn(ctx, r.ID, thread)
}
