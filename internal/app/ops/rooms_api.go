package ops

import (
	"cmp"
	"context"
	"strings"
	"time"

	"parley/internal/app/resource"
	"parley/internal/pipeline/command"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/surface/room"
)

// mayUseRooms refuses a token that is for some agents only, since any agent may speak or be addressed in a room.
func (c Caller) mayUseRooms() error {
	if err := c.may(resource.Read); err != nil {
		return err
	}
	if len(c.agents) > 0 {
		return refuse(Forbidden, "rooms are shared by all agents, so a token that was made with --agent has none")
	}
	return nil
}

// ListRooms is Rooms as the API gives it.
func (s *Rooms) ListRooms(ctx context.Context, by Caller) (resource.Rooms, error) {
	listed, err := s.List(ctx, by)
	all := resource.Rooms{Rooms: []resource.Room{}}
	for _, r := range listed {
		agents := []string{}
		for _, id := range r.Roster.V {
			agents = append(agents, s.Agents.Get().Handle(id))
		}
		all.Rooms = append(all.Rooms, resource.Room{
			ID: r.ID, Kind: string(r.Kind), Name: r.Name, Project: r.Project, Agents: agents,
			Private: r.Private, Archived: r.Archived,
		})
	}
	return all, err
}

// ReadRoom is Posts as the API gives it. With no thread it reads the main line. It marks nothing as read.
func (s *Rooms) ReadRoom(
	ctx context.Context, by Caller, id, thread string, before time.Time,
) (resource.Posts, error) {
	r, err := s.Get(ctx, by, id)
	if err != nil {
		return resource.Posts{}, err
	}
	if thread != "" {
		if _, err := s.RoomPost(ctx, by, r, thread); err != nil {
			return resource.Posts{}, err
		}
	}
	posts, err := s.Posts(ctx, by, r, cmp.Or(thread, room.MainLine), before)
	page := resource.Posts{Posts: []resource.Post{}}
	for _, p := range posts {
		page.Posts = append(page.Posts, p.resource())
	}
	if len(posts) == PostsPerPage {
		page.Earlier = page.Posts[0].At
	}
	return page, err
}

func (p Post) resource() resource.Post {
	said := p.Content.V
	post := resource.Post{
		ID: p.ID, Room: p.RoomID, Author: p.Author.Name, Agent: p.Author.Bot, At: p.CreatedAt.UTC(),
		Text: cmp.Or(said.Text, surface.Plain(said.View)), Replies: p.Replies, Live: said.View.Live,
		Private: p.Audience != "", Edited: said.Edited, Deleted: said.Deleted,
	}
	if p.Thread != room.MainLine {
		post.Thread = p.Thread
	}
	for _, f := range said.Files {
		post.Files = append(post.Files, resource.Attachment{ID: f.Ref, Name: f.Name, Size: f.Size})
	}
	return post
}

// PostInRoom is Write as the API takes it. key, if set, makes a repeat add nothing.
func (s *Rooms) PostInRoom(
	ctx context.Context, by Caller, id, key string, post resource.NewPost,
) (resource.Post, error) {
	if err := by.may(resource.Write); err != nil {
		return resource.Post{}, err
	}
	w := Writing{Room: id, Thread: cmp.Or(post.Thread, room.MainLine), Text: post.Text, Key: key}
	r, err := s.open(ctx, by, id)
	if err != nil {
		return resource.Post{}, err
	}
	if err := s.checkPoster(ctx, by, r, w); err != nil {
		return resource.Post{}, err
	}
	if w.Files, err = findUploads(ctx, s.Store.Queries, by, room.Topic(r.ID), post.Files); err != nil {
		return resource.Post{}, err
	}
	stored, err := s.Write(ctx, by, w)
	return Post{stored, by.Person}.resource(), err
}

// checkPoster keeps a token within its scopes. A post is its account's, and a command in it has that account's role.
func (s *Rooms) checkPoster(ctx context.Context, by Caller, r Room, w Writing) error {
	if by.Account() == "" {
		return refuse(Forbidden, "a post needs an account; use `parley login`, or a token that was made with --user")
	}
	if by.acting() == by.role {
		return nil
	}
	said := store.AsJSON(store.Said{Text: strings.TrimSpace(w.Text)})
	draft := store.RoomPost{Thread: room.MainLine, Person: by.Person.ID, Content: said}
	m, err := s.Hub.Inbound(ctx, s.Store.Queries, r.Room, draft)
	if err != nil {
		return err
	}
	if _, isCommand := command.Parse(m); isCommand {
		return refuse(Forbidden, "a command in a room has the role %s, so it needs a token with the scope %s",
			by.role, resource.Operate)
	}
	return nil
}
