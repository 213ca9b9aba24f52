package deliver

import (
	"context"
	"errors"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface"
)

// upload adds a file to a thread, or says there that it could not.
func (o *Outbox) upload(ctx context.Context, a *app, d store.Delivery) error {
	f, err := o.store.GetFile(ctx, d.Remark)
	if store.NotFound(err) {
		return &surface.Error{Fault: surface.Gone, Err: errors.New("the file has expired")}
	}
	if err != nil {
		return err
	}
	err = o.send(ctx, a, d, f)
	if refusal, ok := errors.AsType[*surface.Error](err); ok && ctx.Err() == nil {
		o.log.Warn("a file was refused", "app", d.App, "err", refusal)
		say := f.Name + " could not be attached here. It is still in the agent's working tree."
		return o.store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			return o.Notice(ctx, tx, d.App, d.Message.V, say)
		})
	}
	return err
}

// send adds a file to a thread, in whichever way the surface has.
func (o *Outbox) send(ctx context.Context, a *app, d store.Delivery, f store.File) error {
	if attacher, ok := a.Surface.(surface.Attacher); ok {
		return o.attach(ctx, a, attacher, d, f)
	}
	uploader, ok := a.Surface.(surface.Uploader)
	if !ok {
		return &surface.Error{Fault: surface.Refused, Err: errors.ErrUnsupported}
	}
	ref, err := o.stage(ctx, uploader, d, f)
	if err != nil {
		return err
	}
	return surface.Repeat(ctx, (*surface.Error).Temporary, func() error {
		return uploader.Share(ctx, d.Message.V.Address, ref, o.Line(f.Name))
	})
}

// stage uploads a file once, and records its ref before it is shared, so that no fault or crash shares it twice.
func (o *Outbox) stage(ctx context.Context, uploader surface.Uploader, d store.Delivery, f store.File) (string, error) {
	staged, err := o.store.ListPosts(ctx, d.ID)
	if err != nil {
		return "", err
	}
	if len(staged) > 0 {
		return string(staged[0]), nil
	}
	ref, err := surface.Retry(ctx, func() (string, error) {
		content, err := o.files.Open(ctx, f)
		if err != nil {
			return "", &surface.Error{Fault: surface.Gone, Err: err}
		}
		defer content.Close()
		return uploader.Stage(ctx, f.Name, f.Size, content)
	})
	if err != nil {
		return "", err
	}
	err = o.store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.SetPost(ctx, d.ID, 0, chat.MessageID(ref))
	})
	return ref, err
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
