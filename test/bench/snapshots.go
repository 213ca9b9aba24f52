package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"parley/internal/workspace/snapshot"
	"parley/test/servertest"
)

const (
	treeFiles = 20_000
	fileSize  = 10_000
	runs      = 7
)

func treeAt(dir, name string) snapshot.Tree {
	return snapshot.Tree{
		Dir:     filepath.Join(dir, name),
		Folders: []string{"work"},
		Blobs:   snapshot.Folder(dir),
		Group:   "blobs",
	}
}

// plant writes files of which every tenth is random bytes, and the rest is words, which compress as source code does.
func plant(t snapshot.Tree, size int) error {
	random := rand.NewChaCha8([32]byte{})
	content := make([]byte, 0, size+16)
	for i := range treeFiles {
		content = content[:0]
		if i%10 == 0 {
			content = content[:size]
			_, _ = random.Read(content)
		}
		for len(content) < size {
			content = append(content, "name"...)
			content = strconv.AppendUint(content, random.Uint64()%200*7919, 36)
			content = append(content, ' ')
		}
		path := filepath.Join(t.Dir, fmt.Sprintf("work/module%d/package%d/file%d.go", i/400, i/20, i))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, content[:size], 0o644); err != nil {
			return err
		}
	}
	syscall.Sync()
	return nil
}

// saved is a snapshot that has been uploaded.
type saved struct {
	ref snapshot.Ref
	// stored counts the bytes that the blob store then has.
	stored int64
	took   time.Duration
}

func save(t snapshot.Tree) (saved, error) {
	began := time.Now()
	ref, err := t.Capture(context.Background())
	if err != nil {
		return saved{}, err
	}
	sizes, err := t.Upload(context.Background(), ref)
	if err != nil {
		return saved{}, err
	}
	s := saved{ref: ref, took: time.Since(began)}
	for _, size := range sizes {
		s.stored += size
	}
	return s, nil
}

// snapshots times saving and restoring a large tree, and measures the memory that they take.
func snapshots(_, dir string) error {
	tree := treeAt(dir, "tree")
	if err := plant(tree, fileSize); err != nil {
		return err
	}
	if err := exec.Command("tar", "-cf", archiveIn(dir), "-C", tree.Dir, "work").Run(); err != nil {
		return err
	}
	syscall.Sync()
	first, err := save(tree)
	if err != nil {
		return err
	}
	fmt.Printf("%-34s %s, %.1f MB stored\n", "First snapshot", millis(first.took), float64(first.stored)/1e6)
	if err := changeAndRestore(dir, tree, first); err != nil {
		return err
	}
	if err := peak(dir, fileSize); err != nil {
		return err
	}
	return peak(dir, 10*fileSize)
}

func archiveIn(dir string) string { return filepath.Join(dir, "tree.tar") }

// changeAndRestore edits one file, saves the tree and restores it, several times over.
func changeAndRestore(dir string, tree snapshot.Tree, last saved) error {
	var changes, restores, tars []time.Duration
	var largest int64
	for i := range runs {
		edited := filepath.Join(tree.Dir, "work/module0/package0/file1.go")
		if err := os.WriteFile(edited, fmt.Appendf(nil, "edit %d", i), 0o644); err != nil {
			return err
		}
		syscall.Sync()
		next, err := save(tree)
		if err != nil {
			return err
		}
		largest = max(largest, next.stored-last.stored)
		last = next
		restore, tar, err := restoreBothWays(dir, i, next.ref)
		if err != nil {
			return err
		}
		changes = append(changes, next.took)
		restores = append(restores, restore)
		tars = append(tars, tar)
	}
	report("Snapshot after a one-file change", changes)
	fmt.Printf("%-34s %.2f MB at most\n", "  which adds", float64(largest)/1e6)
	report("Restore", restores)
	report("  against tar -x", tars)
	return nil
}

// restoreBothWays times a restore, and tar doing the same.
// Each run has its own folders and removes nothing, since ext4 is slow to reuse inodes.
func restoreBothWays(dir string, run int, ref snapshot.Ref) (restore, tar time.Duration, err error) {
	ours := treeAt(dir, fmt.Sprint("restored", run))
	theirs := filepath.Join(dir, fmt.Sprint("untarred", run))
	for _, folder := range []string{ours.Dir, theirs} {
		if err := os.Mkdir(folder, 0o700); err != nil {
			return 0, 0, err
		}
	}
	restore, err = timed(func() error { return ours.Restore(context.Background(), ref, snapshot.Owner(os.Getuid())) })
	if err != nil {
		return 0, 0, err
	}
	tar, err = timed(exec.Command("tar", "-xf", archiveIn(dir), "-C", theirs).Run)
	return restore, tar, err
}

// timed runs f once earlier writes have reached the disk.
func timed(f func() error) (time.Duration, error) {
	syscall.Sync()
	began := time.Now()
	err := f()
	return time.Since(began), err
}

// peak measures a process that does nothing but save a tree and restore it.
func peak(dir string, size int) error {
	dir = filepath.Join(dir, fmt.Sprint("peak", size))
	if err := plant(treeAt(dir, "tree"), size); err != nil {
		return err
	}
	out, err := exec.Command("/proc/self/exe", roundTripFlag, dir).CombinedOutput()
	fmt.Printf("%-34s %s\n", fmt.Sprintf("Peak memory for %d MB", treeFiles*size/1e6), out)
	return err
}

const roundTripFlag = "-round-trip"

func roundTrip(dir string) error {
	s, err := save(treeAt(dir, "tree"))
	if err != nil {
		return err
	}
	to := treeAt(dir, "restored")
	if err := os.Mkdir(to.Dir, 0o700); err != nil {
		return err
	}
	if err := to.Restore(context.Background(), s.ref, 0); err != nil {
		return err
	}
	fmt.Printf("%.1f MiB", servertest.Mebibytes(os.Getpid(), "VmHWM"))
	return nil
}
