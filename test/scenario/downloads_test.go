package scenario

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"parley/internal/domain/route"
	dt "parley/test/discordtest"
	"parley/test/surfacetest"
	tt "parley/test/teamstest"
)

const tempAuth = "dummy-download-signature"

func (w *world) downloadURL(name string) string {
	return w.teams.URL + "/v3/attachments/" + name + "?tempauth=" + tempAuth
}

// sendInTeams sends a file in Ana's DM.
func (w *world) sendInTeams(name string) {
	w.teams.Send(w.teams.Activity(tt.Ana, tt.DM(tt.Ana), surfacetest.JSON(`"type":"message","text":"{say got}",
		"attachments":[{"contentType":"application/vnd.microsoft.teams.file.download.info",
		"name":%s,"content":{"downloadUrl":%s}}]`, name, w.downloadURL(name))))
	w.pass(4 * time.Second)
}

// wantCount checks a number that a query gives from a database file.
func (w *world) wantCount(path, query string, want int) {
	w.Helper()
	db, err := sql.Open("sqlite", path)
	w.must(err)
	defer db.Close()
	var got int
	w.must(db.QueryRow(query).Scan(&got))
	if got != want {
		w.Errorf("%s gives %d, want %d", query, got, want)
	}
}

// away lets time pass with no node running, which is far quicker.
func (w *world) away(d time.Duration) {
	w.stop()
	w.pass(d)
	w.start()
	w.pass(10 * time.Second)
}

const countDownloads = "SELECT COUNT(*) FROM downloads"

func TestAUTH4ADownloadAddressIsSealedLeftOutOfBackupsAndDropped(t *testing.T) {
	scenario(t, func(w *world) {
		live, copied := filepath.Join(w.dir, "parley.db"), filepath.Join(w.TempDir(), "copy.db")
		w.sendInTeams("plan.txt")
		w.wantPrompt("plan.txt")
		w.same(w.inTeams(tt.DM(tt.Ana)), "got")
		root := w.discord.Say(dt.Ana, dt.Channel, dt.Mention+" {say got}", "notes.txt")
		w.same(w.inDiscord(root.ID), "got")
		w.wantCount(live, "SELECT COUNT(*) FROM files", 2)
		w.wantNotStored(tempAuth)
		w.wantNotStored(dt.Signature)

		w.wantCount(live, countDownloads, 2)
		w.must(w.node.Store.Dump(w.Context(), copied))
		w.wantCount(copied, countDownloads, 0)
		w.away(time.Hour)
		w.wantCount(live, countDownloads, 1)
		w.away(23 * time.Hour)
		w.wantCount(live, countDownloads, 0)
	}, onTeams, onDiscord)
}

func queued(w *world) { w.settings.OnMessage = route.Queue }

func TestAUTH4AWaitingMessagesFileIsFetchedAfterARestartUnlessItsAddressHasExpired(t *testing.T) {
	scenario(t, func(w *world) {
		sendAndLeave := func(name string, away time.Duration) {
			w.teams.Say(tt.Ana, tt.DM(tt.Ana), "{wait 10m}")
			w.pass(time.Second)
			w.sendInTeams(name)
			w.away(away)
		}
		sendAndLeave("soon.txt", time.Minute)
		sendAndLeave("late.txt", 2*time.Hour)
		shown := w.inTeams(tt.DM(tt.Ana))
		w.wantText(shown, "late.txt was skipped: its download address has expired")
		w.wantAbsent(shown, "soon.txt was skipped")
		w.wantCount(filepath.Join(w.dir, "parley.db"), "SELECT COUNT(*) FROM files WHERE name = 'soon.txt'", 1)
	}, onTeams, queued)
}

func TestAUTH4AddressesThatFormat9StoredAreSealed(t *testing.T) {
	scenario(t, func(w *world) {
		w.sendInTeams("plan.txt")
		w.teams.Say(tt.Ana, tt.DM(tt.Ana), "{wait 10m}")
		w.pass(time.Second)
		w.sendInTeams("waits.txt")
		w.stop()
		w.execute("DELETE FROM downloads")
		for _, name := range []string{"plan.txt", "waits.txt"} {
			w.execute(fmt.Sprintf(`
				UPDATE inputs SET message = json_set(message, '$.files', json('[{"ref":"%[2]s","name":"%[1]s"}]'))
				WHERE message LIKE '%%%[1]s%%';
				UPDATE files SET ref = '%[2]s' WHERE name = '%[1]s'`, name, w.downloadURL(name)))
		}
		w.execute(`UPDATE messages
			SET message = (SELECT i.message FROM inputs i WHERE i.message_id = messages.message_id)`)
		live := filepath.Join(w.dir, "parley.db")
		const plain = `SELECT COUNT(*) FROM (SELECT message AS text FROM inputs UNION ALL SELECT message FROM messages
			UNION ALL SELECT ref FROM files) WHERE text LIKE '%` + tempAuth + `%'`
		w.wantCount(live, plain, 5)

		w.away(time.Minute)
		w.wantCount(live, plain, 0)
		w.wantCount(live, countDownloads, 2)
		w.wantCount(live, "SELECT COUNT(*) FROM files WHERE name = 'waits.txt'", 1)
	}, onTeams, queued)
}
