package console

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"mime/multipart"
	"net/http"
	"slices"
	"strconv"
	"time"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/store"
	"parley/internal/surface/room"
)

// roomView is a thread of a room, for one person.
type roomView struct {
	ops.Room
	By     ops.Caller
	Thread string
	Title  string
	Agents []resource.Agent
	// Names lists the agents and people who can be mentioned.
	Names     []string
	Favourite bool
	Root      *ops.Post
	Posts     []ops.Post
	// Earlier and Later are the paths of the neighbouring pages. Past is set on any page but the newest.
	Earlier, Later string
	Past           bool
	Present        []store.Conversation
	// UnreadThreads are listed over the main line.
	UnreadThreads []ops.UnreadThread
	// FirstUnread is the path of the oldest unread post, if that is before this page.
	FirstUnread string
}

func (r roomView) path(more string) string { return room.Path(r.ID, "") + more }

func (r roomView) postPath(p ops.Post, more string) string {
	return r.path("/posts/" + string(p.ID) + more)
}

func (v *visit) room() (roomView, error) {
	found, err := v.Ops.Rooms.Get(v.ctx, v.by, v.path("room"))
	if err != nil {
		return roomView{}, err
	}
	r := roomView{Room: found, By: v.by, Title: found.Name}
	r.Thread = cmp.Or(v.path("post"), v.value("thread"), room.MainLine)
	switch r.Kind {
	case store.DM:
		r.Title = v.dmName(r.Name, r.Creator, r.Roster.V)
		r.Icon = "agent"
	case store.Huddle:
		r.Icon = "mic"
	}
	return r, nil
}

func showRoom(v *visit) error {
	r, err := v.room()
	if err != nil {
		return err
	}
	if err := v.loadPosts(&r); err != nil {
		return err
	}
	if r.Present, err = v.Ops.Rooms.Present(v.ctx, r.Room, r.Thread); err != nil {
		return err
	}
	if r.Agents, r.Names, err = v.mentionable(r.Room); err != nil {
		return err
	}
	rooms, _ := v.Ops.Rooms.List(v.ctx, v.by) // the sidebar reports this failure
	r.Favourite = slices.ContainsFunc(rooms, func(l ops.Listed) bool { return l.ID == r.ID && l.Favourite })
	if r.Past {
		return v.show(frame{Title: r.Title}, roomPage(r), nil)
	}
	if err := v.markSeen(&r); err != nil {
		return err
	}
	if err := v.loadUnreadThreads(&r); err != nil {
		return err
	}
	open := strconv.FormatBool(r.Closed == "")
	live := withQuery(r.path("/live"), "thread", r.Thread, "since", fmt.Sprint(r.Revision), "open", open)
	return v.show(frame{Title: r.Title, Live: live}, roomPage(r), nil)
}

// loadPosts fills in the page of posts that the request asks for, with the paths of its neighbours.
func (v *visit) loadPosts(r *roomView) (err error) {
	if err := v.loadRoot(r); err != nil {
		return err
	}
	var before time.Time
	if micros := v.number("before", 0, math.MaxInt64); micros > 0 {
		before = time.UnixMicro(micros)
		r.Past = true
	}
	if r.Posts, err = v.Ops.Rooms.Posts(v.ctx, v.by, r.Room, r.Thread, before); err != nil {
		return err
	}
	if len(r.Posts) == ops.PostsPerPage {
		r.Earlier = fmt.Sprint(v.r.URL.Path, "?before=", r.Posts[0].CreatedAt.UnixMicro())
	}
	if r.Past {
		r.Later, err = v.laterPage(*r, store.At(before.Add(-time.Microsecond)))
	}
	return err
}

// laterPage is the path of the page that follows a time. It opens at its first post, since a page opens at its last.
func (v *visit) laterPage(r roomView, after store.Time) (string, error) {
	path, err := v.pageAfter(r, r.Thread, after, ops.PostsPerPage)
	if err != nil {
		return "", err
	}
	first, err := v.Ops.Rooms.PostAfter(v.ctx, v.by, r.Room, r.Thread, after, 0)
	return path + "#p-" + string(first.ID), err
}

// loadRoot fills in the post that a sub-thread hangs from.
func (v *visit) loadRoot(r *roomView) error {
	if r.Thread == room.MainLine {
		return nil
	}
	root, err := v.Ops.Rooms.RoomPost(v.ctx, v.by, r.Room, r.Thread)
	r.Root = &root
	return err
}

// mentionable gives a room's roster, and all who can be mentioned there.
func (v *visit) mentionable(r ops.Room) (roster []resource.Agent, names []string, _ error) {
	all := v.Ops.ListAgents(v.by).Agents
	for _, id := range r.Roster.V {
		if i := slices.IndexFunc(all, func(a resource.Agent) bool { return a.ID == id }); i >= 0 {
			roster = append(roster, all[i])
		}
	}
	if r.Direct {
		return roster, nil, nil
	}
	for _, a := range slices.Concat(roster, all) {
		if a.Enabled && !slices.Contains(names, a.Handle) {
			names = append(names, a.Handle)
		}
	}
	people, err := v.Ops.People.Names(v.ctx, v.by)
	return roster, slices.Concat(names, []string{room.Everyone}, people), err
}

// findPost leads to the page that has a post.
func findPost(v *visit) error {
	r, err := v.room()
	if err != nil {
		return err
	}
	p, err := v.Ops.Rooms.RoomPost(v.ctx, v.by, r.Room, v.path("post"))
	if err != nil {
		return err
	}
	path, err := v.pageAfter(r, p.Thread, p.CreatedAt, ops.PostsPerPage/2)
	return v.then(path+"#p-"+string(p.ID), err)
}

// pageAfter is the path of the page that goes n posts past a time.
func (v *visit) pageAfter(r roomView, thread string, after store.Time, n int32) (string, error) {
	end, err := v.Ops.Rooms.PostAfter(v.ctx, v.by, r.Room, thread, after, n)
	if end.ID == "" {
		return room.Path(r.ID, thread), err
	}
	return fmt.Sprint(room.Path(r.ID, thread), "?before=", end.CreatedAt.UnixMicro()), err
}

func openDM(v *visit) error {
	r, err := v.Ops.Rooms.DM(v.ctx, v.by, v.path("agent"))
	return v.then(room.Path(r.ID, ""), err)
}

// uploadFor is how long a post's files may take to arrive.
const uploadFor = 10 * time.Minute

func write(v *visit) error {
	w := ops.Writing{
		Room:   v.path("room"),
		Thread: cmp.Or(v.value("thread"), room.MainLine),
		Text:   v.value("text"),
		Key:    v.value("key"),
		Zone:   v.r.Header.Get("Time-Zone"),
	}
	if parts, err := v.r.MultipartReader(); err == nil {
		_ = http.NewResponseController(v.w).SetReadDeadline(time.Now().Add(uploadFor)) // not every writer has one
		if err := v.readParts(parts, &w); err != nil {
			return err
		}
	}
	_, err := v.Ops.Rooms.Write(v.ctx, v.by, w)
	return v.stay(err)
}

func (v *visit) readParts(parts *multipart.Reader, w *ops.Writing) error {
	fields := map[string]*string{"thread": &w.Thread, "text": &w.Text, "key": &w.Key}
	for range ops.MaxFiles + len(fields) + 2 {
		part, err := parts.NextPart()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return invalid("the message did not arrive whole; send it again")
		case part.FileName() != "" && len(w.Files) < ops.MaxFiles:
			f, err := v.Ops.Rooms.Stage(v.ctx, v.by, w.Room, part.FileName(), part)
			if err != nil {
				return err
			}
			w.Files = append(w.Files, f)
		case part.FileName() != "":
			return invalid(fmt.Sprintf("a message takes %d files", ops.MaxFiles))
		case fields[part.FormName()] != nil:
			text, _ := io.ReadAll(io.LimitReader(part, 2*room.MaxText+1)) // after a failure, NextPart fails too
			*fields[part.FormName()] = string(text)
			if len(text) > 2*room.MaxText {
				return invalid(fmt.Sprintf("a message holds %d KiB; attach the rest as a file", room.MaxText>>10))
			}
		default:
			if _, err := io.CopyN(io.Discard, part, 1<<10); err == nil {
				return invalid("the form has a field that is not known")
			}
		}
	}
	return invalid("the message has too many parts")
}

func press(v *visit) error {
	response, err := v.Ops.Rooms.Press(v.ctx, v.by, v.path("room"), v.path("post"), v.value("ref"), v.entered())
	return v.respond(response, err)
}

func stopAnswer(v *visit) error {
	return v.stay(v.Ops.StopAnswer(v.ctx, v.by, v.path("room"), v.path("post")))
}

func roomFile(v *visit) error {
	return v.download(v.Ops.Rooms.RoomFile(v.ctx, v.by, v.path("room"), v.path("post"), v.path("file")))
}

func huddle(v *visit) error {
	r, err := v.Ops.Rooms.Huddle(v.ctx, v.by, v.path("room"))
	return v.then(room.Path(r.ID, ""), err)
}

func (v *visit) on() bool { return v.value("on") == "true" }

func favourite(v *visit) error {
	return v.then(room.Path(v.path("room"), ""), v.Ops.Rooms.Favourite(v.ctx, v.by, v.path("room"), v.on()))
}

func archive(v *visit) error {
	return v.then(room.Path(v.path("room"), ""), v.Ops.Rooms.Archive(v.ctx, v.by, v.path("room"), v.on()))
}
