package deliver

import (
	"context"
	"errors"
	"fmt"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface"
)

// upload adds a file to a thread, or says there that it could not.
func (o *Outbox) upload(ctx context.Context, a *app, d store.Delivery) error {
	f, err := o.store.GetFile(ctx, d.Remark)
	if store.NotFound(err) {
		return &surface.Error{Fault: surface.Gone, Err: errors.New("the file has expired")}
	} else if err != nil {
		return err
	}
	err = o.send(ctx, a, d, f)
	if refusal, ok := errors.AsType[*surface.Error](err); ok && ctx.Err() == nil {
		o.log.Warn("a file was refused", "app", d.App, "err", refusal)
		return o.store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			return o.Notice(ctx, tx, d.App, d.Message.V, fmt.Sprintf("%s could not be attached here. It is still in the agent's working tree.", f.Name))
		})
	}
	return err
}

// send records the staged file before it shares it, so that no fault or crash shares it twice.
func (o *Outbox) send(ctx context.Context, a *app, d store.Delivery, f store.File) error {
	if attacher, ok := a.Surface.(surface.Attacher); ok {
		return o.attach(ctx, a, attacher, d, f)
	}
	uploader, ok := a.Surface.(surface.Uploader)
	if !ok {
		return &surface.Error{Fault: surface.Refused, Err: errors.ErrUnsupported}
	}
	staged, err := o.store.ListPosts(ctx, d.ID)
	if err != nil {
		return err
	}
	if len(staged) == 0 {
		ref, err := surface.Retry(ctx, func() (string, error) {
			content, err := o.files.Open(ctx, f)
			if err != nil {
				return "", &surface.Error{Fault: surface.Gone, Err: err}
			}
			defer content.Close()
			return uploader.Stage(ctx, f.Name, f.Size, content)
		})
		if err != nil {
			return err
		}
		staged = append(staged, chat.MessageID(ref))
		if err := o.store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.SetPost(ctx, d.ID, 0, staged[0]) }); err != nil {
			return err
		}
	}
	return surface.Repeat(ctx, (*surface.Error).Temporary, func() error {
		return uploader.Share(ctx, d.Message.V.Address, string(staged[0]), o.Line(f.Name))
	})
}

// attach uploads and shares a file in one call.
func (o *Outbox) attach(ctx context.Context, a *app, attacher surface.Attacher, d store.Delivery, f store.File) error {
	to := d.Message.V.Address
	attach := func() (chat.MessageID, error) {
		content, err := o.files.Open(ctx, f)
		if err != nil {
			return "", &surface.Error{Fault: surface.Gone, Err: err}
		}
		defer content.Close()
		return "", attacher.Attach(ctx, to, d.ID, f.Name, content, o.Line(f.Name))
	}
	// No row records an attached file, so an earlier process may always have attached it.
	guard := surface.PostGuard{Surface: a.Surface, To: to, Since: d.CreatedAt.Time, MayHaveLanded: true}
	return surface.Repeat(ctx, (*surface.Error).Temporary, func() error {
		_, _, err := guard.Post(ctx, d.ID, attach)
		return err
	})
}
