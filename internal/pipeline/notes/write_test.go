package notes_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"parley/internal/domain/note"
	"parley/internal/pipeline/notes"
	"parley/internal/store"
	"parley/test/pgtest"
)

func TestMain(m *testing.M) {
	defer pgtest.Stop()
	m.Run()
}

func TestNOTE8NodesThatWriteAtOnceKeepToTheLimit(t *testing.T) {
	url, dir := pgtest.URL(t), t.TempDir()
	var nodes []*store.Store
	for range 3 {
		db, err := store.OpenPostgres(t.Context(), url, dir, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		nodes = append(nodes, db)
	}
	var writers sync.WaitGroup
	for i := range 2 * note.MaxInList {
		n := note.Note{
			ID: notes.NewID(), Kind: note.Channel, Text: fmt.Sprint("rule ", i),
			From: note.Place{Surface: "slack", Channel: "C1"},
		}
		writers.Go(func() {
			err := nodes[i%len(nodes)].Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
				return notes.Save(ctx, tx, n, "ana")
			})
			if _, refused := errors.AsType[note.Refusal](err); err != nil && !refused {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if all, err := nodes[0].AllNotes(t.Context()); len(all) != note.MaxInList {
		t.Errorf("%d notes were saved, %v", len(all), err)
	}
}
