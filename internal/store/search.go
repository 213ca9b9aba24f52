package store

import (
	"context"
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
	At           Time
}

// maxPassage is how much of a text is searched.
const maxPassage = 32 << 10

const addPassage = `INSERT INTO passages (id, room_id, conversation_id, text, terms, created_at)
	VALUES ($1, NULLIF($2, ''), NULLIF($3, ''), $4, $5, $6)`

// Index makes a passage searchable, in place of any with its id.
func (tx *Tx) Index(ctx context.Context, p Passage) error {
	if _, err := tx.db.ExecContext(ctx, `DELETE FROM passages WHERE id = $1`, p.ID); err != nil {
		return err
	}
	text := Text(chat.Clip(p.Text, maxPassage))
	if text == "" {
		return nil
	}
	terms := strings.Join(wordsOf(text), " ")
	_, err := tx.db.ExecContext(ctx, addPassage, p.ID, p.Room, p.Conversation, text, terms, p.At)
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

// Search returns the newest passages that have every term, of those that an account can read.
func (s *Store) Search(ctx context.Context, terms []string, account string, limit int) (found []Passage, _ error) {
	if len(terms) == 0 {
		return nil, nil
	}
	query := `SELECT p.id, COALESCE(p.room_id, ''), COALESCE(p.conversation_id, ''), p.text, p.created_at FROM ` +
		fmt.Sprintf(s.dialect.match, mayRead) + ` DESC LIMIT $3`
	rows, err := s.db.QueryContext(ctx, query, strings.Join(terms, " "), account, limit)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var p Passage
		if err := rows.Scan(&p.ID, &p.Room, &p.Conversation, &p.Text, &p.At); err != nil {
			return nil, err
		}
		found = append(found, p)
	}
	return found, rows.Err()
}
