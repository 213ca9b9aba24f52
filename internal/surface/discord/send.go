package discord

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// The codes of Discord's errors.
const unknownChannel, threadExists = 10003, 160004

// Post implements surface.Surface.
func (a *App) Post(ctx context.Context, to chat.Address, key string, v chat.View) (chat.MessageID, error) {
	return a.create(ctx, to, keyed(v, key), "")
}

// keyed encodes a message with its key. The nonce covers a repeat within minutes, and the tag a later repeat.
func keyed(v chat.View, key string) []byte {
	m := draw(v, tag(key))
	m.Nonce = surface.Digest(key)
	m.Once = true
	return surface.JSON(m)
}

// create posts, and first opens the thread if this is its first answer.
func (a *App) create(ctx context.Context, to chat.Address, body []byte, contentType string) (chat.MessageID, error) {
	post := a.request(http.MethodPost, "/channels/"+target(to)+"/messages", body)
	post.Name = "post"
	post.Type = contentType
	r, err := a.env.Do(ctx, post)
	if r.Get("code").Int() == unknownChannel && to.Via == "" && to.Thread.ID != "" {
		if err := a.openThread(ctx, to.Thread); err != nil {
			return "", err
		}
		r, err = a.env.Do(ctx, post)
	}
	return chat.MessageID(r.Get("id").Str), err
}

func (a *App) openThread(ctx context.Context, t chat.Thread) error {
	path := "/channels/" + t.Channel + "/messages/" + t.ID
	root, _ := a.object(ctx, path) // it only gives the name
	words := strings.Fields(untag.Replace(mention.ReplaceAllString(root.Get("content").Str, "")))
	name := cmp.Or(chat.Clip(strings.Join(words, " "), 80), "Conversation")
	r, err := a.call(ctx, http.MethodPost, path+"/threads", surface.JSON(map[string]string{"name": name}))
	a.objects.Forget("/channels/" + t.ID)
	if r.Get("code").Int() == threadExists {
		return nil
	}
	return err
}

// Edit implements surface.Editor.
func (a *App) Edit(ctx context.Context, in chat.Address, id chat.MessageID, v chat.View) error {
	_, err := a.call(ctx, http.MethodPatch, "/channels/"+target(in)+"/messages/"+string(id), surface.JSON(draw(v, "")))
	return err
}

// Find implements surface.Finder.
func (a *App) Find(ctx context.Context, in chat.Address, key string, since time.Time) (chat.MessageID, error) {
	self, err := a.self(ctx)
	if err != nil {
		return "", err
	}
	all, err := a.since(ctx, target(in), since.Add(-5*time.Minute))
	if err != nil {
		return "", err
	}
	for _, d := range all {
		if d.Get("author.id").Str == string(self) && strings.Contains(d.Get("content").Str, tag(key)) {
			return chat.MessageID(d.Get("id").Str), nil
		}
	}
	return "", nil
}

// SetStatus implements surface.StatusIndicator. Discord's has no text, and ends by itself or with the next post.
func (a *App) SetStatus(ctx context.Context, m chat.Inbound, doing string) error {
	if doing == "" {
		return nil
	}
	r, err := a.call(ctx, http.MethodPost, "/channels/"+target(m.Address)+"/typing", nil)
	if r.Get("code").Int() == unknownChannel {
		_, err = a.call(ctx, http.MethodPost, "/channels/"+m.Thread.Channel+"/typing", nil)
	}
	return err
}

// NotifyPrivately implements surface.PrivateNotifier, by DM.
func (a *App) NotifyPrivately(ctx context.Context, m chat.Inbound, v chat.View) error {
	to, err := a.dm(ctx, string(m.Sender.ID))
	if err != nil {
		return err
	}
	_, err = a.create(ctx, to, surface.JSON(draw(v, "")), "")
	return err
}

// Attach implements surface.Attacher.
func (a *App) Attach(ctx context.Context, to chat.Address, key, name string, content io.Reader, v chat.View) error {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	if err := form.WriteField("payload_json", string(keyed(chat.View{Label: v.Label}, key))); err != nil {
		return err
	}
	file, err := form.CreateFormFile("files[0]", name)
	if err != nil {
		return err
	}
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if err := form.Close(); err != nil {
		return err
	}
	_, err = a.create(ctx, to, body.Bytes(), form.FormDataContentType())
	return err
}
