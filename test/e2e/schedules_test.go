package e2e

import (
	"database/sql"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/runtime/claude"
	"parley/test/pgtest"
	"parley/test/servertest"
	"parley/test/slacktest"
)

// confirm sets the schedule that a thread proposes, and returns its id.
func (r *rig) confirm(in message) string {
	r.Helper()
	card := r.card(in)
	r.app.Click(ana, card, "Set")
	r.until("the schedule is set", func() bool {
		isSet := func(m message) bool { return strings.Contains(m.Footer(), "Set as schedule") }
		return slices.ContainsFunc(r.app.Posts(in), isSet)
	})
	footer := strings.Fields(card.Footer())
	return footer[len(footer)-1]
}

// execute changes a stopped server's database, in place of waiting.
func (r *rig) execute(driver, source, statement string) {
	r.Helper()
	db, err := sql.Open(driver, source)
	r.must(err)
	defer db.Close()
	_, err = db.Exec(statement)
	r.must(err)
}

// lookWhenWoken leaves a note with an order, which JSON's escapes hide from the turn that writes it.
const lookWhenWoken = `{{tool look_again {"minutes":600,"note":"\u007b\u007brun cat report; echo again\u007d\u007d"} }}`

func TestPLAN1PLAN9PLAN10TheAgentSetsAScheduleAndLooksAgain(t *testing.T) {
	onBothRuntimes(t, setUp{}, func(r *rig) {
		const task = `\u007b\u007brun echo marigold | tee report\u007d\u007d`
		root := r.ask(`{{tool schedule {"cron":"0 9 29 2 *","task":"` + task + `"} }}`)
		r.wantText(r.card(root).String(), "29 Feb", "09:00 CET", "Europe/Berlin, which is yours", "#general")
		r.wantText(fmt.Sprint(r.settled(root)), "not set until the speaker confirms")
		r.reply(ana, root, "!schedules run "+r.confirm(root))

		r.until("the run has begun", func() bool { return len(r.app.TopPosts(slacktest.General)) == 1 })
		run := r.app.TopPosts(slacktest.General)[0]
		r.shows(r.app, run, "Output: marigold")
		r.wantText(r.followUp(run, "{{recall marigold}}"), remembered)

		r.wantText(r.followUp(run, lookWhenWoken), "Will look again on")
		r.must(r.server.Stop())
		r.execute("sqlite", filepath.Join(r.server.Dir, "data/parley.db"), "UPDATE reminders SET due_at = 1")
		r.start()
		r.shows(r.app, run, "marigold\nagain")
	})
}

// writeZone adds a zone to a folder of them. Its clocks go from UTC to an offset at one moment.
func writeZone(dir, name string, change time.Time, offset time.Duration) error {
	tzif := append([]byte("TZif"), make([]byte, 16)...)
	// The counts of three things that it lacks, of its changes, of its offsets, and of the bytes of their names.
	for _, n := range []uint32{0, 0, 0, 1, 2, 8, uint32(change.Unix())} {
		tzif = binary.BigEndian.AppendUint32(tzif, n)
	}
	tzif = append(tzif, 1, 0, 0, 0, 0, 0, 0)
	tzif = binary.BigEndian.AppendUint32(tzif, uint32(int32(offset.Seconds())))
	tzif = append(tzif, "\x01\x04OLD\x00NEW\x00"...)
	if err := os.MkdirAll(filepath.Join(dir, "Etc"), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), tzif, 0o600)
}

// The servers are down while the clocks of two zones change by a quarter of an hour, one back and one forward. Three
// nodes then come up to a time of day that has come twice, and to one that has been skipped.
func TestPLAN3AScheduleFiresOnceOnThreeNodesAcrossAChangeOfTheClocks(t *testing.T) {
	t.Parallel()
	database, zones := pgtest.URL(t), t.TempDir()
	change := time.Now().UTC().Truncate(time.Minute).Add(-15 * time.Minute)
	ticks := map[string]time.Time{"Etc/Back": change.Add(-5 * time.Minute), "Etc/Forward": change.Add(5 * time.Minute)}
	first := newRig(t, claude.Name, setUp{
		top: servertest.ClusterConfig(database, t.TempDir(), 6*time.Second),
		prepare: func(r *rig) {
			r.server.Env = append(r.server.Env, "ZONEINFO="+zones)
			r.must(writeZone(zones, "Etc/Back", change, -15*time.Minute))
			r.must(writeZone(zones, "Etc/Forward", change, 15*time.Minute))
		},
	})
	ids := map[string]string{}
	for zone, at := range ticks {
		ids[zone] = first.confirm(first.ask(fmt.Sprintf("!schedule %s * * * %s {{say Done.}}", at.Format("4 15"), zone)))
	}
	first.must(first.server.Stop())
	first.execute("pgx", database, fmt.Sprint("UPDATE schedules SET fired_at = ", change.Add(-time.Hour).UnixMicro()))

	nodes := []*rig{first, first.another(), first.another()}
	started := make(chan error)
	for _, node := range nodes {
		node.server.Env = first.server.Env
		go func() { started <- node.server.Start() }()
	}
	for range nodes {
		first.must(<-started)
	}
	api := nodes[2].caller()
	for zone, at := range ticks {
		runs := func() string { return api.call(200, "GET /v1/schedules/"+ids[zone], "").Get("runs.#.[at,outcome]").Raw }
		first.until(zone+" has answered", func() bool { return strings.Contains(runs(), "answered") })
		if want := fmt.Sprintf(`[[%q,"answered"]]`, at.Format(time.RFC3339)); runs() != want {
			t.Errorf("%s has the runs %s, want %s", zone, runs(), want)
		}
	}
	if roots := first.app.TopPosts(slacktest.General); len(roots) != 2 {
		t.Errorf("the channel has %q", roots)
	}
}
