package store

import "context"

// AuditAction is what an entry of the audit log records.
type AuditAction string

// The actions. An entry's detail holds no message and no argument of a call, so it can outlast its conversation.
const (
	Decided       AuditAction = "decision"
	Granted       AuditAction = "grant"
	Revoked       AuditAction = "revocation"
	Allowed       AuditAction = "allow"
	Used          AuditAction = "allow_used"
	Disallowed    AuditAction = "allow_revoked"
	SignedIn      AuditAction = "sign_in"
	Connected     AuditAction = "connect"
	Disconnected  AuditAction = "disconnect"
	PolicyChanged AuditAction = "policy"
	RolesChanged  AuditAction = "roles"
	BudgetChanged AuditAction = "budget"
	Erased        AuditAction = "forget"
	CheckedOut    AuditAction = "checkout"
	Noted         AuditAction = "note"
	PostDeleted   AuditAction = "delete_post"
	Rebuilt       AuditAction = "rebuild"
	Scheduled     AuditAction = "schedule"
	Terminal      AuditAction = "terminal"
	BackedUp      AuditAction = "backup"
	Restored      AuditAction = "restore"
)

// IsOfAsk reports whether the subject of such an entry is an ask's id.
func (a AuditAction) IsOfAsk() bool {
	return a == Decided || a == Allowed || a == Used || a == Disallowed
}

// Migration 5 has the database itself refuse to change the log. Each database has its own SQL for that.
const (
	sqliteAppendOnly = `
CREATE TRIGGER IF NOT EXISTS audit_no_update BEFORE UPDATE ON audit ` +
		`BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER IF NOT EXISTS audit_no_delete BEFORE DELETE ON audit ` +
		`BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;`
	postgresAppendOnly = `
CREATE FUNCTION audit_append_only() RETURNS trigger LANGUAGE plpgsql ` +
		`AS $$ BEGIN RAISE 'the audit log is append-only'; END $$;
CREATE TRIGGER audit_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit ` +
		`FOR EACH STATEMENT EXECUTE FUNCTION audit_append_only();`
)

// Audit adds an entry to the audit log.
func (tx *Tx) Audit(ctx context.Context, actor string, action AuditAction, subject, detail string) error {
	return tx.addAudit(ctx, addAuditParams{
		ID: NewID(), Actor: Text(actor), Action: action, Subject: Text(subject), Detail: Text(detail), CreatedAt: Now(),
	})
}

// AuditSetting adds an entry if a part of the configuration differs from the log's last entry about that part.
func (tx *Tx) AuditSetting(ctx context.Context, action AuditAction, subject, detail string) error {
	last, err := tx.AuditedSetting(ctx, action, subject)
	if err != nil {
		return err
	}
	if Worded(action, last) == Text(detail) {
		return nil
	}
	return tx.Audit(ctx, "configuration", action, subject, detail)
}

// AuditedSetting returns the detail of the log's last entry about a part of the configuration, or "".
func (q *Queries) AuditedSetting(ctx context.Context, action AuditAction, subject string) (string, error) {
	last, err := q.lastAudited(ctx, action, subject)
	if NotFound(err) {
		return "", nil
	}
	return last, err
}
