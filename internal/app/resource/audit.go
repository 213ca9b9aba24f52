package resource

import "time"

// Entry is a line of the audit log.
type Entry struct {
	ID      string    `json:"id"`
	At      time.Time `json:"at"`
	Actor   string    `json:"actor"`
	Action  string    `json:"action"`
	Subject string    `json:"subject"`
	Detail  string    `json:"detail,omitempty"`
}

// Audit is a page of the audit log, newest first.
type Audit struct {
	Entries []Entry  `json:"entries" nullable:"false"`
	Actions []string `json:"actions" nullable:"false" doc:"Every action that the log has."`
	Next    string   `json:"next,omitempty" doc:"Pass it as after for the next page."`
}

// AuditFilter chooses entries. What is empty matches every entry.
type AuditFilter struct {
	Action string `query:"action" doc:"Only entries with this action."`
	Actor  string `query:"actor" doc:"Only entries whose actor has this text."`
	Text   string `query:"text" doc:"Only entries whose subject or detail has this text."`
}
