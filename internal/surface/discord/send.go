package discord

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// The codes of Discord's errors.
const (
	unknownChannel    = 10003
	unknownMessage    = 10008
	missingAccess     = 50001
	missingPermission = 50013
	threadExists      = 160004
)

func codeOf(r surface.Reply) int64 { return r.Get("code").Int() }

// Post implements surface.Surface.
func (a *App) Post(ctx context.Context, to chat.Address, key string, v chat.View) (chat.MessageID, error) {
	return a.create(ctx, to, outgoing{message: keyed(v, key)})
}

// keyed draws a message with its key. The nonce covers a repeat within minutes, and the tag a later repeat.
func keyed(v chat.View, key string) message {
	m := draw(v, tag(key))
	m.Nonce = surface.Digest(key)
	m.Once = true
	return m
}

// outgoing is a message, with a file if it has that file's name.
type outgoing struct {
	message
	fileName string
	file     []byte
}

func (o outgoing) encode() (body []byte, contentType string, _ error) {
	if o.fileName == "" {
		return surface.JSON(o.message), "", nil
	}
	var encoded bytes.Buffer
	form := multipart.NewWriter(&encoded)
	if err := form.WriteField("payload_json", string(surface.JSON(o.message))); err != nil {
		return nil, "", err
	}
	file, err := form.CreateFormFile("files[0]", o.fileName)
	if err != nil {
		return nil, "", err
	}
	if _, err := file.Write(o.file); err != nil {
		return nil, "", err
	}
	err = form.Close()
	return encoded.Bytes(), form.FormDataContentType(), err
}

func (a *App) postIn(ctx context.Context, channel string, o outgoing) (surface.Reply, error) {
	body, contentType, err := o.encode()
	if err != nil {
		return surface.Reply{}, err
	}
	return a.send(ctx, http.MethodPost, channelPath(channel)+"/messages", body, contentType)
}

// create posts a message where the address says.
func (a *App) create(ctx context.Context, to chat.Address, o outgoing) (_ chat.MessageID, err error) {
	var r surface.Reply
	switch {
	case isReplyChain(to):
		o.RepliesTo = reference{Message: idOf(to.Thread)}
		r, err = a.postIn(ctx, to.Via, o)
	case isInThread(to):
		r, err = a.postInThread(ctx, to.Thread, o)
	default:
		r, err = a.postIn(ctx, target(to), o)
	}
	return chat.MessageID(r.Get("id").Str), err
}

// postInThread first opens the thread, if this is its first answer.
// Where the bot may not open it or write in it, the post is a reply to the thread's root.
func (a *App) postInThread(ctx context.Context, t chat.Thread, o outgoing) (surface.Reply, error) {
	r, err := a.postIn(ctx, idOf(t), o)
	if codeOf(r) == unknownChannel {
		err = a.openThread(ctx, t)
		if err != nil && surface.Classify(err).Fault == surface.Refused {
			return a.replyToRoot(ctx, t, o)
		}
		if err != nil {
			return surface.Reply{}, err
		}
		r, err = a.postIn(ctx, idOf(t), o)
	}
	if codeOf(r) == missingPermission || codeOf(r) == missingAccess {
		return a.replyToRoot(ctx, t, o)
	}
	return r, err
}

// replyToRoot fails unless the root is in the channel. A private thread has none there, and nor has a deleted
// question, so the answers to those never show in the channel.
func (a *App) replyToRoot(ctx context.Context, t chat.Thread, o outgoing) (surface.Reply, error) {
	o.RepliesTo = reference{Message: idOf(t), MustExist: true}
	r, err := a.postIn(ctx, t.Channel, o)
	if err != nil {
		return r, fmt.Errorf("the thread is forbidden, and a reply failed: %w", err)
	}
	return r, nil
}

func (a *App) openThread(ctx context.Context, t chat.Thread) error {
	path := messagePath(t.Channel, idOf(t))
	root, _ := a.object(ctx, path) // it only gives the name
	words := strings.Fields(untag.Replace(mention.ReplaceAllString(root.Get("content").Str, "")))
	name := cmp.Or(chat.Clip(strings.Join(words, " "), 80), "Conversation")
	r, err := a.call(ctx, http.MethodPost, path+"/threads", surface.JSON(map[string]string{"name": name}))
	a.objects.Forget(channelPath(idOf(t)))
	if codeOf(r) == threadExists {
		return nil
	}
	return err
}

// Edit implements surface.Editor.
func (a *App) Edit(ctx context.Context, in chat.Address, id chat.MessageID, v chat.View) error {
	return a.change(ctx, http.MethodPatch, in, id, surface.JSON(draw(v, "")))
}

// Delete implements surface.Deleter.
func (a *App) Delete(ctx context.Context, in chat.Address, id chat.MessageID) error {
	err := a.change(ctx, http.MethodDelete, in, id, nil)
	if err != nil && surface.Classify(err).Fault == surface.Gone {
		return nil
	}
	return err
}

// change makes a call on one of the bot's messages, which is in its thread or else is a reply to the root.
func (a *App) change(ctx context.Context, method string, in chat.Address, id chat.MessageID, body []byte) error {
	r, err := a.call(ctx, method, messagePath(target(in), string(id)), body)
	if !isInThread(in) || codeOf(r) != unknownChannel && codeOf(r) != unknownMessage {
		return err
	}
	_, inChannel := a.call(ctx, method, messagePath(in.Thread.Channel, string(id)), body)
	if inChannel != nil && surface.Classify(inChannel).Final() {
		// A forum has no messages of its own, and refuses the call.
		return err
	}
	return inChannel
}

// Find implements surface.Finder.
func (a *App) Find(ctx context.Context, in chat.Address, key string, since time.Time) (chat.MessageID, error) {
	self, err := a.self(ctx)
	if err != nil {
		return "", err
	}
	channels := []string{target(in)}
	if isInThread(in) {
		parent, err := a.object(ctx, channelPath(in.Thread.Channel))
		if err != nil {
			return "", err
		}
		if !isForum(parent) {
			// The post may be a reply to the root.
			channels = append(channels, in.Thread.Channel)
		}
	}
	for _, channel := range channels {
		all, err := a.since(ctx, channel, since.Add(-5*time.Minute))
		if err != nil {
			return "", err
		}
		for _, d := range all {
			if d.Get("author.id").Str == string(self) && strings.Contains(d.Get("content").Str, tag(key)) {
				return chat.MessageID(d.Get("id").Str), nil
			}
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
	if codeOf(r) == unknownChannel {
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
	_, err = a.create(ctx, to, outgoing{message: draw(v, "")})
	return err
}

// Attach implements surface.Attacher.
func (a *App) Attach(ctx context.Context, to chat.Address, key, name string, content io.Reader, v chat.View) error {
	file, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	_, err = a.create(ctx, to, outgoing{message: keyed(chat.View{Label: v.Label}, key), fileName: name, file: file})
	return err
}
