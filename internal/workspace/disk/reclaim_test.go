package disk

import (
	"bytes"
	"fmt"
	"os"
	"testing"
)

// wantRemoved checks that the sandbox was stopped, what that cost it, and that the others can carry on.
func (r *rig) wantRemoved(w *Watch, kind RemovalKind, path string) {
	r.Helper()
	got := w.Overrun()
	if got == nil || len(got.Removed) != 1 || got.Removed[0].Kind != kind || got.Removed[0].Path != path {
		r.Fatalf("got %+v, want a removal of kind %d at %s", got, kind, path)
	}
	if r.guard.Low() {
		r.Errorf("the disk is still low: %+v", r.space())
	}
}

func (r *rig) wantContent(name string, want []byte) {
	r.Helper()
	if got, err := os.ReadFile(r.path(name)); err != nil || !bytes.Equal(got, want) {
		r.Errorf("%s has %d bytes, %v; want the %d that it had", name, len(got), err, len(want))
	}
}

func TestLIFE11TheSandboxThatIsGrowingNowIsBlamedAndNotOneThatWroteMore(t *testing.T) {
	for _, ended := range []bool{true, false} {
		run(t, func(r *rig) {
			earlier, filler := r.watch("earlier", 0), r.watch("filler", 0)
			r.write("earlier/result", 60*mebibyte)
			if ended {
				r.endTurn(earlier)
			}
			r.fill("filler/huge")
			r.wantRemoved(filler, NewFile, "filler/huge")
			if earlier.Overrun() != nil {
				r.Errorf("the other was stopped: %+v", earlier.Overrun())
			}
			r.wantFile("earlier/result", true)
		})
	}
}

func TestLIFE11WhatAFinishedTurnLeftIsNeverRemoved(t *testing.T) {
	run(t, func(r *rig) {
		w := r.watch("agent", 0)
		r.write("agent/result", 80*mebibyte)
		r.endTurn(w)
		r.fill("agent/from-a-daemon")
		r.wantRemoved(w, NewFile, "agent/from-a-daemon")
		r.wantFile("agent/result", true)
	})
	run(t, func(r *rig) {
		w := r.watch("agent", 0)
		r.write("agent/result", 90*mebibyte)
		r.endTurn(w)
		r.outside.Store(r.space().Free)
		r.pass()
		if w.Overrun() != nil {
			r.Errorf("got %+v", w.Overrun())
		}
		r.wantFile("agent/result", true)
	})
}

func TestLIFE11ATurnThatFillsTheDiskAndEndsAtOnceIsStoppedToo(t *testing.T) {
	run(t, func(r *rig) {
		w := r.watch("agent", 0)
		r.add("agent/huge", make([]byte, r.space().Free))
		r.endTurn(w)
		r.wantRemoved(w, NewFile, "agent/huge")
	})
}

func TestLIFE11AFileThatATurnOnlyTouchedStays(t *testing.T) {
	for name, touch := range map[string]func(*rig){
		"rename": func(r *rig) {
			r.must(os.Rename(r.path("agent/data"), r.path("agent/away")))
			r.must(os.Rename(r.path("agent/away"), r.path("agent/data")))
		},
		"chmod":  func(r *rig) { r.must(os.Chmod(r.path("agent/data"), 0o644)) },
		"link":   func(r *rig) { r.must(os.Link(r.path("agent/data"), r.path("agent/same"))) },
		"append": func(r *rig) { r.add("agent/data", make([]byte, 8<<10)) },
		"replace with a copy": func(r *rig) {
			r.must(os.Remove(r.path("agent/data")))
			r.write("agent/data", 60*mebibyte)
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(r *rig) {
				r.write("agent/data", 60*mebibyte)
				w := r.watch("agent", 0)
				touch(r)
				touched, err := os.ReadFile(r.path("agent/data"))
				r.must(err)
				r.fill("agent/junk")
				r.wantRemoved(w, NewFile, "agent/junk")
				r.wantContent("agent/data", touched)
			})
		})
	}
}

func TestLIFE11AnEarlierFileThatFillsTheDiskKeepsWhatItHeld(t *testing.T) {
	held := bytes.Repeat([]byte("format\x00"), 1000)
	run(t, func(r *rig) {
		r.add("agent/log", held)
		w := r.watch("agent", 0)
		r.fill("agent/log")
		r.wantRemoved(w, EndOfFile, "agent/log")
		r.wantContent("agent/log", held)
	})
	run(t, func(r *rig) {
		r.add("agent/database", held)
		w := r.watch("agent", 0)
		r.must(os.WriteFile(r.path("agent/database"), append([]byte("format\x00 has more pages"), held...), 0o600))
		r.fill("agent/database")
		if got := w.Overrun(); got == nil || len(got.Removed) > 0 {
			r.Errorf("got %+v, want a stop that cuts nothing", got)
		}
	})
}

func TestLIFE11OfManySmallFilesOnlyEnoughGoFromTheFolderThatGrew(t *testing.T) {
	for name, size := range map[string]int{"bytes": 256 << 10, "inodes": 0} {
		t.Run(name, func(t *testing.T) {
			runWithInodes(t, 1000, func(r *rig) {
				w := r.watch("agent", 0)
				r.add("agent/modules/0/first", nil)
				r.pass()
				for i := range r.space().FreeInodes - 20 {
					if int(i)*size > 76*mebibyte {
						break
					}
					r.add(fmt.Sprintf("agent/modules/%d/%d", i%5, i), make([]byte, size))
				}
				// These are both larger and newer than any of those.
				kept := []string{"agent/main.go", "agent/.git/objects/pack/one.pack", "agent/.memory/session"}
				for i, name := range kept {
					r.add(name, make([]byte, size*(2+i*22)))
				}
				r.pass()

				got := w.Overrun()
				if got == nil || len(got.Removed) == 0 || got.Removed[0].Kind != NewFilesInFolder || r.guard.Low() {
					r.Fatalf("got %+v, and %+v", got, r.space())
				}
				for _, name := range append(kept, "agent/modules/0/first") {
					r.wantFile(name, true)
				}
				if space := r.space(); space.Free > space.Total/4 && space.FreeInodes > space.Inodes/4 {
					r.Errorf("more than enough was removed: %+v", space)
				}
			})
		})
	}
}

func TestLIFE11TheBallastGivesInodesForAStart(t *testing.T) {
	runWithInodes(t, 1000, func(r *rig) {
		for i := range r.space().FreeInodes {
			r.add(fmt.Sprint("outside-", i), nil)
		}
		if !r.guard.Low() {
			r.Error("turns may start with no inode left")
		}
		NewGuard(r.dir, r.space, r.guard.log)
		if r.space().FreeInodes == 0 {
			r.Error("a start has no inode")
		}
	})
}

func TestLIFE11TurnsThatEndBeforeTheyAreMeasuredDoNotEscapeTheLimit(t *testing.T) {
	run(t, func(r *rig) {
		w := r.watch("agent", 20*mebibyte)
		for i := range 2 {
			r.add(fmt.Sprint("agent/", i), make([]byte, 25*mebibyte))
			r.endTurn(w)
		}
		if got := w.Overrun(); got == nil || got.FilledDisk {
			r.Errorf("got %+v", got)
		}
	})
}
