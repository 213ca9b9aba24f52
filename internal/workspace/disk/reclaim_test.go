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

func TestLIFE11AnEarlierFileThatIsSavedAnewStaysUnlessItHasGrownLarge(t *testing.T) {
	run(t, func(r *rig) {
		r.saved = map[string]int64{"agent/data": 60 * mebibyte}
		w := r.watch("agent", 0)
		r.write("agent/data", 60*mebibyte)
		r.fill("agent/.git/objects/pack/one.pack")
		if got := w.Overrun(); got == nil || len(got.Removed) > 0 {
			r.Errorf("got %+v, want a stop and no removal", got)
		}
	})
	run(t, func(r *rig) {
		r.saved = map[string]int64{"agent/log": 1000}
		w := r.watch("agent", 0)
		r.fill("agent/log")
		r.wantRemoved(w, NewFile, "agent/log")
	})
}

func TestLIFE11OfGitsFilesOnlyAnUnfinishedObjectGoes(t *testing.T) {
	for path, removed := range map[string]bool{
		"agent/.git/objects/pack/tmp_pack_aB3xYz": true,
		"agent/.git/objects/3f/tmp_obj_aB3xYz":    true,
		"agent/.git/refs/heads/tmp_fix":           false,
		"agent/.git/logs/refs/objects/tmp_fix":    false,
	} {
		run(t, func(r *rig) {
			r.watch("agent", 0)
			r.fill(path)
			r.wantFile(path, !removed)
		})
	}
}

func TestLIFE11AFileLinkedFromAnotherFolderIsRemovedThereAndNotByThatPathHere(t *testing.T) {
	run(t, func(r *rig) {
		r.write("work/cache", 1000)
		r.must(os.Mkdir(r.path("home"), 0o700))
		both := r.sandbox("work", 0)
		both.Folders = append(both.Folders, r.path("home"))
		w := r.guard.Watch(both)
		r.pass()
		r.add("work/module", nil)
		r.must(os.Link(r.path("work/module"), r.path("home/cache")))
		r.fill("work/module")
		r.wantRemoved(w, NewFile, "work/module")
		r.wantFile("home/cache", false)
		r.wantFile("work/cache", true)
	})
}

func TestLIFE11AFileThatWasDeletedBeforeATurnEndedIsNoGrowthAfterIt(t *testing.T) {
	run(t, func(r *rig) {
		r.outside.Store(92 * mebibyte)
		holding := r.sandbox("idle", 0)
		holding.DeletedBytes = func() int64 { return 50 * mebibyte }
		idle, filler := r.guard.Watch(holding), r.watch("filler", 0)
		r.endTurn(idle)
		r.fill("filler/huge")
		if idle.Overrun() != nil || filler.Overrun() == nil {
			r.Errorf("the idle sandbox got %+v, and the filler %+v", idle.Overrun(), filler.Overrun())
		}
	})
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
