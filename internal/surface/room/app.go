package room

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/store"
	"parley/internal/surface"
)

// App is one agent's side of the rooms. People's posts do not pass through it: they are stored together with the
// agents' copies, in one transaction.
type App struct {
	*Hub
	agent chat.AgentID
}

var _ interface {
	surface.Surface
	surface.Editor
	surface.Deleter
	surface.Finder
	surface.PrivateNotifier
	surface.HistoryReader
	surface.ChannelReader
	surface.SideReader
	surface.LinkReader
	surface.Directory
	surface.ChannelDirectory
	surface.Linker
	surface.Fetcher
	surface.Uploader
	surface.Locator
	surface.ReaderDirectory
} = App{}

// App returns an agent's app.
func (h *Hub) App(a chat.AgentID) surface.App {
	return surface.App{ID: AppID(a), Agent: a, On: chat.Rooms, Surface: App{h, a}}
}

// Self is who an agent is in the rooms.
func Self(a chat.AgentID) surface.Identity { return surface.Identity{Self: personOf(a)} }

// Run implements surface.Surface.
func (a App) Run(ctx context.Context, sink surface.Sink) error {
	if err := sink.Identify(ctx, Self(a.agent)); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// Limits implements surface.Surface.
func (App) Limits() chat.Limits {
	return chat.Limits{Forms: chat.AnyForm, EditGap: 100 * time.Millisecond, InOrder: true}
}

// Fits implements surface.Surface.
func (App) Fits(body string) bool { return len(body) <= MaxText }

// gone makes a room or a post that does not exist a fault that will not pass.
func gone(err error) error {
	if store.NotFound(err) {
		return &surface.Error{Fault: surface.Gone, Err: errors.New("there is no such room or post")}
	}
	return err
}

func (a App) add(ctx context.Context, to chat.Thread, p store.RoomPost) (chat.MessageID, error) {
	p.RoomID = to.Channel
	p.Thread = to.ID
	p.Person = personOf(a.agent)
	err := a.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		p, _, err = a.Add(ctx, tx, p)
		return err
	})
	return p.ID, gone(err)
}

// Post implements surface.Surface.
func (a App) Post(ctx context.Context, to chat.Address, key string, v chat.View) (chat.MessageID, error) {
	return a.add(ctx, to.Thread, store.RoomPost{OnceKey: key, Content: store.AsJSON(store.Said{View: v})})
}

// NotifyPrivately implements surface.PrivateNotifier.
func (a App) NotifyPrivately(ctx context.Context, m chat.Inbound, v chat.View) error {
	name := account.NameOf(m.Sender.ID)
	if name == "" {
		return nil
	}
	_, err := a.add(ctx, m.Thread, store.RoomPost{Audience: name, Content: store.AsJSON(store.Said{View: v})})
	return err
}

// Edit implements surface.Editor.
func (a App) Edit(ctx context.Context, in chat.Address, id chat.MessageID, v chat.View) error {
	return gone(a.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := a.Rewrite(ctx, tx, in.Thread.Channel, id, func(said *store.Said) { said.View = v })
		return err
	}))
}

// Find implements surface.Finder.
func (a App) Find(ctx context.Context, in chat.Address, key string, _ time.Time) (chat.MessageID, error) {
	p, err := a.Store.FindRoomPost(ctx, in.Thread.Channel, key)
	if store.NotFound(err) {
		return "", nil
	}
	return p.ID, err
}

// maxHistory is more than an agent is given.
const maxHistory = 150

// History implements surface.HistoryReader.
func (a App) History(ctx context.Context, in chat.Address, after time.Time) ([]chat.Inbound, error) {
	t := in.Thread
	r, err := a.Store.GetRoom(ctx, t.Channel)
	if err != nil {
		return nil, gone(err)
	}
	posts, err := a.Page(ctx, a.Store.Queries, store.RoomPostsParams{
		RoomID: t.Channel, Thread: cmp.Or(t.ID, MainLine), After: store.At(after), PageSize: maxHistory,
	})
	if err != nil {
		return nil, gone(err)
	}
	root, err := a.Store.GetRoomPost(ctx, t.Channel, chat.MessageID(t.ID))
	if err == nil && root.CreatedAt.After(after) {
		posts = slices.Insert(posts, 0, root)
	}
	return a.inbounds(ctx, r, t.ID, posts)
}

// Person implements surface.Directory.
func (a App) Person(_ context.Context, _ chat.Address, who chat.Person) (chat.Person, error) {
	return a.Hub.Person(who.ID), nil
}

// Place implements surface.ChannelDirectory.
func (a App) Place(ctx context.Context, in chat.Thread) (chat.Place, error) {
	r, err := a.Store.GetRoom(ctx, in.Channel)
	return chat.Place{Name: "#" + r.Name, Private: r.Private}, gone(err)
}

// Path is a thread's page in the console.
func Path(room, thread string) string {
	if thread == MainLine || thread == "" {
		return "/rooms/" + room
	}
	return "/rooms/" + room + "/threads/" + thread
}

// Link implements surface.Linker.
func (a App) Link(t chat.Thread, _ string) string { return a.URL + Path(t.Channel, t.ID) }

var postLink = regexp.MustCompile(`/rooms/(\w+)/(?:posts|threads)/([\w.-]+)$`)

// ParseLink implements surface.Linker.
func (App) ParseLink(link string) (channel string, id chat.MessageID, ok bool) {
	m := postLink.FindStringSubmatch(link)
	if m == nil {
		return "", "", false
	}
	return m[1], chat.MessageID(m[2]), true
}

// Fetch implements surface.Fetcher.
func (a App) Fetch(ctx context.Context, f chat.File, to io.Writer) (string, error) {
	row, err := a.Store.GetFile(ctx, f.Ref)
	if err != nil {
		return f.Name, gone(err)
	}
	content, err := a.Files.Open(ctx, row)
	if err != nil {
		return f.Name, err
	}
	defer content.Close()
	_, err = io.Copy(to, content)
	return f.Name, err
}

// Stage implements surface.Uploader.
func (a App) Stage(ctx context.Context, name string, _ int64, content io.Reader) (string, error) {
	f, err := a.Files.Stage(ctx, name, content)
	return f.ID, err
}

// Share implements surface.Uploader.
func (a App) Share(ctx context.Context, to chat.Address, ref string, v chat.View) error {
	f, err := a.Store.GetFile(ctx, ref)
	if err != nil {
		return gone(err)
	}
	err = a.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return Keep(ctx, tx, to.Thread.Channel, f.ID)
	})
	if err != nil {
		return gone(err)
	}
	v.Remark = ""
	said := store.Said{View: v, Files: []chat.File{{Ref: f.ID, Name: f.Name, Size: f.Size}}}
	_, err = a.add(ctx, to.Thread, store.RoomPost{OnceKey: ref, Content: store.AsJSON(said)})
	return gone(err)
}

// Keep makes a staged file a room's, for good.
func Keep(ctx context.Context, tx *store.Tx, room, file string) error {
	return tx.MoveFile(ctx, file, Topic(room), store.At(time.Now().AddDate(200, 0, 0)))
}
