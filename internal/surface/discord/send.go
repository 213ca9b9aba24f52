package discord

import (
	"bytes"
	"cmp"
	"context"
	"errors"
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

// Post implements surface.Surface. The nonce covers a repeat within minutes, and the tag a later one.
func (a *App) Post(ctx context.Context, to chat.Address, key string, v chat.View) (chat.MessageID, error) {
	m := draw(v, tag(key))
	m.Nonce, m.Once = surface.Digest(key), true
	return a.create(ctx, to, surface.JSON(m), "")
}

// create posts, and first opens the thread if this is its first answer.
func (a *App) create(ctx context.Context, to chat.Address, body []byte, kind string) (chat.MessageID, error) {
	post := surface.Call{Name: "post", Method: http.MethodPost, URL: a.APIURL + "/channels/" + target(to) + "/messages", Authorization: "Bot " + a.Token, Agent: userAgent, Body: body, Type: kind}
	r, err := a.env.Do(ctx, post)
	if r.Get("code").Int() == unknownChannel && to.Via == "" && to.Thread.ID != "" {
		if err = a.openThread(ctx, to.Thread); err == nil {
			r, err = a.env.Do(ctx, post)
		}
	}
	return chat.MessageID(r.Get("id").Str), err
}

func (a *App) openThread(ctx context.Context, t chat.Thread) error {
	path := "/channels/" + t.Channel + "/messages/" + t.ID
	root, _ := a.object(ctx, path) // it only gives the name
	words := strings.Fields(untag.Replace(mention.ReplaceAllString(root.Get("content").Str, "")))
	r, err := a.call(ctx, http.MethodPost, path+"/threads", surface.JSON(map[string]string{"name": cmp.Or(chat.Clip(strings.Join(words, " "), 80), "Conversation")}))
	if a.objects.Forget("/channels/" + t.ID); r.Get("code").Int() == threadExists {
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
	self, selfErr := a.self(ctx)
	all, err := a.since(ctx, target(in), since.Add(-5*time.Minute))
	for _, d := range all {
		if d.Get("author.id").Str == string(self) && strings.Contains(d.Get("content").Str, tag(key)) {
			return chat.MessageID(d.Get("id").Str), nil
		}
	}
	return "", cmp.Or(selfErr, err)
}

// SetStatus implements surface.Cuer. It has no text, and ends by itself or with the next post.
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

// NotifyPrivately implements surface.Whisperer, by DM.
func (a *App) NotifyPrivately(ctx context.Context, m chat.Inbound, v chat.View) error {
	to, err := a.dm(ctx, string(m.Sender.ID))
	if err == nil {
		_, err = a.create(ctx, to, surface.JSON(draw(v, "")), "")
	}
	return err
}

// Attach implements surface.Attacher.
func (a *App) Attach(ctx context.Context, to chat.Address, key, name string, content io.Reader, v chat.View) error {
	m := draw(chat.View{Label: v.Label}, tag(key))
	m.Nonce, m.Once = surface.Digest(key), true
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	err := form.WriteField("payload_json", string(surface.JSON(m)))
	file, _ := form.CreateFormFile("files[0]", name) // a buffer takes everything
	_, readErr := io.Copy(file, content)
	if err = errors.Join(err, readErr, form.Close()); err == nil {
		_, err = a.create(ctx, to, body.Bytes(), form.FormDataContentType())
	}
	return err
}
