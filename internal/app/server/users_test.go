package server

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parley/internal/app/config"
	"parley/internal/store"
)

// stopWhenReady is a server's log, and stops the server once it has started.
type stopWhenReady context.CancelFunc

func (stop stopWhenReady) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "msg=ready") {
		stop()
	}
	return io.Discard.Write(line)
}

func startWithUsers(t *testing.T, dir, users string) error {
	path := filepath.Join(dir, "parley.yaml")
	text := "data_dir: .\nlisten: 127.0.0.1:0\nsandbox: none\nagents: {echo: {runtime: claude, enabled: false}}\n"
	if err := os.WriteFile(path, []byte(text+"users: "+users), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	load := func() (*config.Config, error) { return config.Load(path, func(string) string { return "" }) }
	return Run(ctx, load, stopWhenReady(stop))
}

func TestAUTH5ConfiguredUsersThatCannotBeToldApartAreRefused(t *testing.T) {
	for users, cause := range map[string]string{
		"{mia: {}, Mia: {}}": "users.Mia: there is a user named mia already",
		"{mia: {}, ＭＩＡ: {}}": "there is a user named mia already",
		"{mia: {email: m@team.example}, ben: {email: M@team.example}}": "users.ben.email: mia has it too",
	} {
		if err := startWithUsers(t, t.TempDir(), users); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v", users, err)
		}
	}
}

func TestAUTH5LookAlikeUsersThatAServerRanWithStay(t *testing.T) {
	dir := t.TempDir()
	db, err := store.OpenSQLite(t.Context(), sqlitePath(&config.Config{DataDir: dir}))
	if err != nil {
		t.Fatal(err)
	}
	err = db.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
		return tx.AuditSetting(ctx, store.RolesChanged, "users", "mia: member []; Mia: member []")
	})
	db.Close()
	if err != nil {
		t.Fatal(err)
	}
	if err := startWithUsers(t, dir, "{mia: {}, Mia: {}, ben: {}}"); err != nil {
		t.Error(err)
	}
	if err := startWithUsers(t, dir, "{mia: {}, Mia: {}, MIA: {}}"); err == nil {
		t.Error("a third such name was taken")
	}
}
