package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"parley/internal/domain/chat"
)

// Migration 7 makes the index of words, which each database has in its own way.
const (
	passageColumns = `id TEXT NOT NULL UNIQUE, room_id TEXT, ` +
		`conversation_id TEXT REFERENCES conversations (id) ON DELETE CASCADE, ` +
		`text TEXT NOT NULL, terms TEXT NOT NULL, created_at BIGINT NOT NULL`

	sqliteSearch = `
CREATE TABLE passages (n INTEGER PRIMARY KEY, ` + passageColumns + `);
CREATE INDEX passages_by_conversation ON passages (conversation_id);
CREATE VIRTUAL TABLE words USING fts5(terms, content=passages, content_rowid=n, detail=none, tokenize='ascii');
INSERT INTO words (words, rank) VALUES ('secure-delete', 1);
CREATE TRIGGER passages_add AFTER INSERT ON passages ` +
		`BEGIN INSERT INTO words (rowid, terms) VALUES (new.n, new.terms); END;
CREATE TRIGGER passages_drop AFTER DELETE ON passages ` +
		`BEGIN INSERT INTO words (words, rowid, terms) VALUES ('delete', old.n, old.terms); END;`
	postgresSearch = `
CREATE TABLE passages (n BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, ` + passageColumns + `);
CREATE INDEX passages_by_conversation ON passages (conversation_id);
CREATE INDEX passages_by_word ON passages USING gin (string_to_array(terms, ' '));`

	sqliteMatch   = `words JOIN passages p ON p.n = words.rowid WHERE words MATCH $1 AND %s ORDER BY words.rowid`
	postgresMatch = `passages p WHERE string_to_array(p.terms, ' ') @> string_to_array($1, ' ') AND %s ORDER BY p.n`
	mayRead       = `(EXISTS (SELECT 1 FROM conversations c WHERE c.id = p.conversation_id AND NOT c.private)
    OR EXISTS (SELECT 1 FROM rooms r WHERE r.id = p.room_id
        AND (NOT r.private OR EXISTS (SELECT 1 FROM readers a WHERE a.place = r.root AND a.account = $2))))`
)

// Passage is a post in a room, or a turn of a conversation elsewhere, as it is searched.
type Passage struct {
	ID           string
	Room         string
	Conversation chat.ConversationID
	Text         string
	// Files are names. A passage that is found has them at the end of its Text.
	Files []string
	At    Time
	// Number is set on a passage that is found. It orders the passages.
	Number int64
}

// maxPassage is how much of a text is searched, and maxNames how much of its files' names.
const maxPassage, maxNames = 32 << 10, 4 << 10

const (
	addPassage = `INSERT INTO passages (id, room_id, conversation_id, text, terms, created_at)
	VALUES ($1, NULLIF($2, ''), NULLIF($3, ''), $4, $5, $6)`
	restorePassage = `INSERT INTO passages (id, room_id, conversation_id, text, terms, created_at, n) %s
	VALUES ($1, NULLIF($2, ''), NULLIF($3, ''), $4, $5, $6, $7)`
)

// Index makes a passage searchable. It takes the place of any with its id, also in the order of the results.
func (tx *Tx) Index(ctx context.Context, p Passage) error {
	var number int64
	const find = `SELECT COALESCE(MAX(n), 0) FROM passages WHERE id = $1`
	if err := tx.db.QueryRowContext(ctx, find, p.ID).Scan(&number); err != nil {
		return err
	}
	if _, err := tx.db.ExecContext(ctx, `DELETE FROM passages WHERE id = $1`, p.ID); err != nil {
		return err
	}
	names := chat.Clip(strings.Join(p.Files, "\n"), maxNames)
	text := strings.TrimSpace(Text(chat.Clip(p.Text, maxPassage) + "\n" + names))
	if text == "" {
		return nil
	}
	terms := strings.Join(wordsOf(text), " ")
	if number == 0 {
		_, err := tx.db.ExecContext(ctx, addPassage, p.ID, p.Room, p.Conversation, text, terms, p.At)
		return err
	}
	restore := fmt.Sprintf(restorePassage, tx.store.dialect.ownNumber)
	_, err := tx.db.ExecContext(ctx, restore, p.ID, p.Room, p.Conversation, text, terms, p.At, number)
	return err
}

// Terms are the words of a query that count.
func Terms(query string) []string {
	words := wordsOf(chat.Clip(query, 200))
	return words[:min(len(words), 16)]
}

// wordsOf gives each word once, without case or accents. In scripts that have no spaces, each character is a word.
func wordsOf(text string) (words []string) {
	var spaced strings.Builder
	for _, r := range strings.ToLower(norm.NFKD.String(text)) {
		switch {
		case '\u0300' <= r && r <= '\u036f': // an accent
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			spaced.WriteString(" " + string(r) + " ")
		case unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
			spaced.WriteRune(r)
		default:
			spaced.WriteByte(' ')
		}
	}
	for word := range strings.FieldsSeq(norm.NFC.String(spaced.String())) {
		words = append(words, chat.Clip(word, 100))
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// SearchParams says what to find. A filter that is left out lets every passage through.
type SearchParams struct {
	Terms []string
	// Account is who is to read the results.
	Account string
	Limit   int

	// Before is the Number of the last passage of the page before.
	Before int64
	Since  Time
	// Room is a room's id. Elsewhere keeps only the turns of conversations outside the rooms.
	Room      string
	Elsewhere bool
	From      Author
}

// Author is someone who has written a post, or has had a part in a turn.
type Author struct {
	// Name is as a turn's speaker is shown, and Person as the rooms know them. Agent is set if it is an agent's name.
	Name   string
	Person chat.PersonID
	Agent  chat.AgentID
}

const byAuthor = `(EXISTS (SELECT 1 FROM room_posts o WHERE o.id = p.id AND LOWER(o.person) = LOWER(?))
    OR EXISTS (SELECT 1 FROM conversations c WHERE c.id = p.conversation_id AND c.agent = ?)
    OR EXISTS (SELECT 1 FROM turns t WHERE t.id = p.id AND LOWER(t.speaker) LIKE LOWER(?) ESCAPE '!'))`

// conditions gives the query's WHERE clause and its arguments, of which the first three are always there.
func (q SearchParams) conditions() (where string, args []any) {
	where, args = mayRead, []any{strings.Join(q.Terms, " "), q.Account, q.Limit}
	and := func(condition string, values ...any) {
		for _, value := range values {
			args = append(args, value)
			condition = strings.Replace(condition, "?", fmt.Sprint("$", len(args)), 1)
		}
		where += " AND " + condition
	}
	if q.Before > 0 {
		and("p.n < ?", q.Before)
	}
	if !q.Since.IsZero() {
		and("p.created_at >= ?", q.Since)
	}
	if q.Room != "" {
		and("p.room_id = ?", Text(q.Room))
	}
	if q.Elsewhere {
		and("p.room_id IS NULL")
	}
	if q.From.Name != "" {
		name, _ := json.Marshal(q.From.Name) // any string can be encoded
		literal := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(string(name))
		and(byAuthor, Text(string(q.From.Person)), q.From.Agent, `%"name":`+literal+`%`)
	}
	return where, args
}

// Search returns the newest passages that have every term, of those that an account can read.
func (s *Store) Search(ctx context.Context, q SearchParams) (found []Passage, _ error) {
	if len(q.Terms) == 0 {
		return nil, nil
	}
	where, args := q.conditions()
	query := `SELECT p.id, COALESCE(p.room_id, ''), COALESCE(p.conversation_id, ''), p.text, p.created_at, p.n FROM ` +
		fmt.Sprintf(s.dialect.match, where) + ` DESC LIMIT $3`
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var p Passage
		if err := rows.Scan(&p.ID, &p.Room, &p.Conversation, &p.Text, &p.At, &p.Number); err != nil {
			return nil, err
		}
		found = append(found, p)
	}
	return found, rows.Err()
}
