package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parley/internal/runtime/claude"
)

// onSmallDisk starts a server whose data folder is a file system of 400 MiB and 25,600 inodes.
func onSmallDisk(t *testing.T, s setUp) (r *rig, data string) {
	if os.Geteuid() != 0 {
		t.Skip("only root can mount a small file system")
	}
	t.Parallel()
	r = newRig(t, claude.Name, s)
	r.must(r.server.Stop())
	data = filepath.Join(r.server.Dir, "data")
	r.must(unix.Mount("parley-test", data, "tmpfs", 0, "size=400m,nr_inodes=25600"))
	t.Cleanup(func() { r.must(unix.Unmount(data, unix.MNT_DETACH)) })
	r.start()
	return r, data
}

func (r *rig) health() string {
	resp, err := http.Get(r.server.URL + "/healthz")
	r.must(err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	r.must(err)
	return resp.Status + " " + strings.TrimSpace(string(body))
}

// fill uses up the rest of a disk from outside Parley.
func (r *rig) fill(data string) {
	f, err := os.OpenFile(filepath.Join(data, "outside"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	r.must(err)
	defer f.Close()
	block := make([]byte, 1<<20)
	for err == nil {
		_, err = f.Write(block)
	}
}

func TestLIFE11ATurnThatFillsTheDiskIsStoppedAndTheOthersCarryOn(t *testing.T) {
	r, _ := onSmallDisk(t, setUp{})
	other := r.ask("{{say Before.}}{{pause}}{{say After.}}")
	r.until("the other turn is under way", func() bool { return len(r.app.Posts(other)) > 0 })

	filler := r.ask("{{run echo kept > edit; cat /dev/zero > huge; sleep 600}}")
	r.wantText(strings.Join(r.settled(filler), "\n"), "stopped because it was filling the server's disk", "work/huge")
	r.wantText(r.followUp(filler, "{{run cat edit; ls}}"), "kept\nedit")
	r.wantText(r.followUp(filler, "{{recall work/huge}}"), "I remember.")

	hidden := r.ask("{{run exec 3> gone; rm gone; cat /dev/zero >&3; sleep 600}}")
	r.wantText(strings.Join(r.settled(hidden), "\n"), "stopped because it was filling the server's disk")

	r.model.Resume()
	r.wantText(strings.Join(r.settled(other), "\n"), "After.")
	r.wantText(r.health(), "200")
}

func TestLIFE11AnIdleConversationDoesNotPayForAnotherThatFillsTheDisk(t *testing.T) {
	r, _ := onSmallDisk(t, setUp{})
	idle := r.ask("{{run head -c 220M /dev/zero > result.bin}}")
	r.settled(idle)
	filler := r.ask("{{run cat /dev/zero > huge; sleep 600}}")
	r.wantText(strings.Join(r.settled(filler), "\n"), "filling the server's disk", "work/huge", "!undo")
	r.wantText(r.followUp(idle, "{{run wc -c result.bin}}"), "230686720")
}

func TestLIFE11AFullDiskCostsNoEarlierFileAndUndoIsPromisedOnlyIfItWorks(t *testing.T) {
	r, _ := onSmallDisk(t, setUp{})
	m := r.ask("{{run echo first > notes}}")
	r.settled(m)
	notices := func(command string) string {
		before := len(r.settled(m))
		r.followUp(m, "{{run "+command+"; sleep 600}}")
		return strings.Join(r.settled(m)[before:], "\n")
	}
	r.wantText(notices("touch added; cat /dev/zero >> notes"), "added to the end of work/notes", "!undo")
	r.wantText(r.command(m, "!undo"), "Undone")

	// This is too large for a snapshot on the same disk.
	r.followUp(m, "{{run head -c 220M /dev/urandom > data.bin}}")
	told := notices("mv data.bin input.bin; cat /dev/zero > junk")
	r.wantText(told, "work/junk")
	if strings.Contains(told, "!undo returns") {
		t.Errorf("it promises what cannot work: %s", told)
	}
	r.wantText(r.followUp(m, "{{run wc -c *}}"), "230686720 input.bin", " 6 notes")
}

func TestLIFE11ManySmallFilesCostNeitherSourceNorHistoryNorMemory(t *testing.T) {
	const commit = "git init -q .; seq 9000 > main.go; git add .; " +
		"git -c user.name=a -c user.email=a@b.c commit -qm petunia; git gc -q; mkdir modules; "
	for name, fill := range map[string]string{
		"bytes":  "head -c 400M /dev/zero | split -b 32k -a 5 - modules/",
		"inodes": "cd modules; seq 30000 | xargs touch 2>/dev/null",
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := onSmallDisk(t, setUp{})
			m := r.ask("{{run " + commit + fill + "; sleep 600}}")
			r.wantText(strings.Join(r.settled(m), "\n"), "filling the server's disk", "files in work/modules")
			r.wantText(strings.Join(r.settled(r.ask("{{say Hello.}}")), "\n"), "Hello.")
			r.wantText(r.followUp(m, "{{run wc -l main.go; git log --oneline}}"), "9000 main.go", "petunia")
		})
	}
}

func TestLIFE11AFullDiskNeverCostsTheAgentsMemory(t *testing.T) {
	r, data := onSmallDisk(t, setUp{})
	m := r.ask("{{run cat /dev/zero > ~/.claude/huge; sleep 600}}")
	r.wantText(strings.Join(r.settled(m), "\n"), "filling the server's disk", "No file was removed.")
	if kept, _ := filepath.Glob(data + "/conversations/*/home/.claude/huge"); len(kept) != 1 {
		t.Errorf("found %v", kept)
	}
}

func TestLIFE11TheServerStartsWithNoInodeLeft(t *testing.T) {
	r, data := onSmallDisk(t, setUp{})
	r.settled(r.ask("{{say Hello.}}"))
	r.must(r.server.Stop())
	for i := 0; ; i++ {
		if os.WriteFile(filepath.Join(data, "outside-"+strconv.Itoa(i)), nil, 0o600) != nil {
			break
		}
	}
	r.start()
	r.wantText(r.health(), "200")
}

func TestLIFE11ATurnPastMaxDiskIsStoppedAndKeepsItsFiles(t *testing.T) {
	r, _ := onSmallDisk(t, setUp{agent: "max_disk: 64MiB"})
	m := r.ask("{{run fallocate -l 80M big; sleep 600}}")
	r.wantText(strings.Join(r.settled(m), "\n"), "max_disk is 64 MiB", "The files stay")
	r.wantText(r.followUp(m, "{{run ls; rm big}}"), "Output: big")

	const daemon = "until [ -e go ]; do sleep 0.1; done; fallocate -l 80M later; sleep 600"
	r.followUp(m, "{{run setsid sh -c '"+daemon+"' >/dev/null 2>&1 &}}")
	work, _ := filepath.Glob(filepath.Join(r.server.Dir, "data/conversations/*/work"))
	r.must(os.WriteFile(filepath.Join(work[0], "go"), nil, 0o644))
	r.until("the thread is told of the program that was left running", func() bool {
		posts := r.app.Posts(m)
		return strings.Contains(posts[len(posts)-1].Plain(), "left running was stopped")
	})
}

func TestLIFE11OnAFullDiskStopForgetAndAStartWorkAndHealthTellsTheTruth(t *testing.T) {
	r, data := onSmallDisk(t, setUp{})
	m := r.ask("{{say Working.}}{{hang}}")
	r.until("the turn is under way", func() bool { return len(r.app.Posts(m)) > 0 })
	id := r.newest()

	r.fill(data)
	r.wantText(r.parley("stop", id), "Stopped")
	r.server.Kill()
	r.fill(data)
	r.start()
	r.wantText(r.parley("forget", "--yes", id), "Erased")
	r.wantText(r.health(), "200")

	r.must(os.Remove(filepath.Join(data, "ballast")))
	r.until("health reports that the database cannot write", func() bool {
		r.fill(data)
		return r.health() == "503 Service Unavailable the database cannot write"
	})
	r.must(os.Remove(filepath.Join(data, "outside")))
	r.until("health recovers", func() bool { return strings.HasPrefix(r.health(), "200") })
}
