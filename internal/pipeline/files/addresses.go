package files

import (
	"context"
	"fmt"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface"
)

const errExpired Refusal = "its download address has expired, so send it again"

func addressOwner(sender chat.PersonID, f chat.File) string {
	return fmt.Sprint("download ", sender, " ", f.Ref)
}

// SealAddresses stores the signed addresses of a message's files, which the message's own JSON leaves out.
func (fm *Manager) SealAddresses(ctx context.Context, tx *store.Tx, m chat.Inbound) error {
	for _, f := range m.Files {
		if f.Address == "" || !time.Now().Before(f.Expires) {
			continue
		}
		err := tx.AddDownload(ctx, store.AddDownloadParams{
			Person: m.Sender.ID, Ref: f.Ref, ExpiresAt: store.At(f.Expires),
			Sealed: fm.Sealer.Seal(addressOwner(m.Sender.ID, f), []byte(f.Address)),
		})
		if err != nil {
			return fmt.Errorf("store a download address: %w", err)
		}
	}
	return nil
}

// withAddress gives a file from a stored message its signed address back, if it had one.
func (fm *Manager) withAddress(ctx context.Context, sender chat.PersonID, f chat.File) (chat.File, error) {
	if f.Expires.IsZero() || f.Address != "" {
		return f, nil
	}
	sealed, err := fm.Store.GetDownload(ctx, sender, f.Ref, store.Now())
	if store.NotFound(err) {
		return f, errExpired
	}
	if err != nil {
		return f, err
	}
	address, err := fm.Sealer.Open(addressOwner(sender, f), sealed)
	f.Address = string(address)
	return f, err
}

// pruneAddresses drops the addresses that have expired.
func (fm *Manager) pruneAddresses(ctx context.Context) error {
	return fm.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.PruneDownloads(ctx, store.Now())
	})
}

// plainLasts is how long an address from storage format 9 is kept after its message: the longest that any works.
const plainLasts = 24 * time.Hour

// SealPlainAddresses takes out the signed addresses that storage format 9 kept in plain text. No migration can, since
// sealing needs the key.
func (fm *Manager) SealPlainAddresses(ctx context.Context) error {
	messages, err := fm.Store.MessagesWithAddresses(ctx)
	if err != nil {
		return err
	}
	for _, row := range messages {
		err := fm.reseal(ctx, row.Message.V, func(ctx context.Context, tx *store.Tx, m store.Inbound) error {
			return tx.ReplaceMessage(ctx, store.ReplaceMessageParams{
				App: row.App, Channel: row.Channel, MessageID: row.MessageID, Message: m,
			})
		})
		if err != nil {
			return err
		}
	}
	inputs, err := fm.Store.InputsWithAddresses(ctx)
	if err != nil {
		return err
	}
	for _, row := range inputs {
		err := fm.reseal(ctx, row.Message.V, func(ctx context.Context, tx *store.Tx, m store.Inbound) error {
			return tx.ReplaceInputMessage(ctx, row.ID, m)
		})
		if err != nil {
			return err
		}
	}
	kept, err := fm.Store.FilesWithAddresses(ctx)
	if err != nil {
		return err
	}
	for _, row := range kept {
		err := fm.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			return tx.SetFileRef(ctx, row.ID, surface.Digest(row.Ref))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// replacer puts a message in the place of a stored one.
type replacer func(context.Context, *store.Tx, store.Inbound) error

// reseal moves the signed addresses out of a stored message's refs, if it has any.
func (fm *Manager) reseal(ctx context.Context, m chat.Inbound, replace replacer) error {
	found := false
	for i, f := range m.Files {
		if strings.HasPrefix(f.Ref, "http") && strings.Contains(f.Ref, "?") {
			m.Files[i] = surface.SignedFile(f, f.Ref, m.SentAt.Add(plainLasts))
			found = true
		}
	}
	if !found {
		return nil
	}
	return fm.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := fm.SealAddresses(ctx, tx, m); err != nil {
			return err
		}
		return replace(ctx, tx, store.AsJSON(m))
	})
}
