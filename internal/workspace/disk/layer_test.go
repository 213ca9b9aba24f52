package disk

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// layered is a sandbox whose folder, agent, is the upper layer of a real overlay.
type layered struct {
	*rig
	watch *Watch
	// outer holds the base and the overlay's own folders, which take nothing of the rig's disk.
	outer string
}

func (r *rig) onBase(script string) layered {
	l := layered{rig: r, outer: r.TempDir()}
	r.must(os.Mkdir(r.path("agent"), 0o700))
	l.sh("mkdir -p base/agent view; cd base/agent; " + script)
	sandbox := r.sandbox("agent", 0)
	sandbox.Base = filepath.Join(l.outer, "base")
	r.pass()
	l.watch = r.guard.Watch(sandbox)
	r.pass()
	return l
}

func (l layered) sh(script string) string {
	l.Helper()
	cmd := exec.Command("unshare", "--map-root-user", "--mount", "bash", "-ec", script)
	cmd.Dir, cmd.Env = l.outer, []string{"PATH=/usr/bin:/bin", "UPPER=" + l.path("agent")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		l.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// inside runs a script on the overlay, faster than the guard can see.
func (l layered) inside(script string) string {
	l.Helper()
	return l.sh(`mkdir work; trap "cd $PWD; umount view; rm -r work" EXIT
		mount -t overlay -o volatile,userxattr,lowerdir=base/agent,upperdir=$UPPER,workdir=work overlay view; cd view
		` + script)
}

func TestBASE7AFullDiskCostsNoEditAndUncoversNoDeletedFile(t *testing.T) {
	run(t, func(r *rig) {
		l := r.onBase(`mkdir -p src/{emptied,remade}; echo base | tee src/{gone,edited,replaced,{emptied,remade}/old}
			head -c 8M /dev/zero | tee src/large > src/moved`)
		l.inside(`cd src; for i in {1..70}; do head -c 1M /dev/zero > junk$i; done
			rm -r gone emptied/old remade replaced; mkdir remade; ln -s edited replaced
			echo own | tee -a edited large; mv moved renamed`)
		r.outside.Store(r.space().Free)
		r.pass()
		r.wantRemoved(l.watch, NewFilesInFolder, "agent/src")
		got := l.inside(`cd src; echo $(find . ! -name 'junk*' | sort) $(cat replaced) $(stat -c %s large renamed)`)
		const want = ". ./edited ./emptied ./large ./remade ./renamed ./replaced base own 8388612 8388608"
		if got != want {
			r.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

func TestBASE7AFileOfTheBaseThatFillsTheDiskIsCutBack(t *testing.T) {
	run(t, func(r *rig) {
		l := r.onBase("echo base > log")
		l.inside("head -c 99M /dev/zero >> log")
		r.pass()
		r.wantRemoved(l.watch, EndOfFile, "agent/log")
		r.wantContent("agent/log", []byte("base\n"))
	})
}

func TestBASE7AFileAtADeletedPathIsEmptiedAndNotRemoved(t *testing.T) {
	run(t, func(r *rig) {
		l := r.onBase("echo base > log")
		l.inside("rm log")
		r.saved = map[string]int64{"agent/log": 0}
		r.endTurn(l.watch)
		l.inside("head -c 99M /dev/zero > log")
		r.pass()
		r.wantRemoved(l.watch, EndOfFile, "agent/log")
		r.wantContent("agent/log", nil)
	})
}

func TestBASE7ARemovedFilesRoomIsFreeWhileSomethingStillHoldsIt(t *testing.T) {
	run(t, func(r *rig) {
		w := r.watch("agent", 0)
		r.add("agent/huge", bytes.Repeat([]byte{1}, 99*mebibyte))
		held, err := os.Open(r.path("agent/huge"))
		r.must(err)
		defer held.Close()
		r.pass()
		r.wantRemoved(w, NewFile, "agent/huge")
		if info, err := held.Stat(); err != nil || info.Size() > 0 {
			r.Errorf("it still takes its room: %v", err)
		}
	})
}

func TestBASE7ACopyOfABaseDoesNotCountTowardsTheLimit(t *testing.T) {
	run(t, func(r *rig) {
		r.write("agent/base", 40*mebibyte)
		sandbox := r.sandbox("agent", 20*mebibyte)
		sandbox.CopiedAt = fileClock()
		w := r.guard.Watch(sandbox)
		r.pass()
		r.write("agent/own", 15*mebibyte)
		r.write("other", 20*mebibyte)
		if got := w.Overrun(); got != nil {
			r.Fatalf("it was stopped under its limit: %+v", got)
		}
		r.write("agent/more", 10*mebibyte)
		if got := w.Overrun(); got == nil || got.Used/mebibyte != 25 {
			r.Errorf("got %+v", got)
		}
	})
}
