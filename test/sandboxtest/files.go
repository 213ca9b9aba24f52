package sandboxtest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"parley/internal/workspace/sandbox"
)

// runFiles checks sandbox.Files.
func runFiles(t *testing.T, s sandbox.Sandbox) {
	for name, check := range map[string]func(*testing.T, sandbox.Box){
		"LIFE-1 the server and the agent share each place":      sharesPlaces,
		"LIFE-1 only a regular file in its place is read":       readsRegularFiles,
		"LIFE-1 a write replaces what the agent left":           replacesLeftovers,
		"LIFE-1 folders are kept or emptied, and links made":    makesFoldersAndLinks,
		"LIFE-1 only a folder in its place is listed":           listsAndRemoves,
		"LIFE-1 no name leads outside its place":                refusesOutsideNames,
		"AUTH-3 files outlast a stop, and not a close or a ctx": readsUntilClosed,
	} {
		subtest(t, s, name, func(t *testing.T) { check(t, Open(t, s, sandbox.Spec{Login: t.TempDir()})) })
	}
	subtest(t, s, "AUTH-3 a box without a login has no such place", func(t *testing.T) {
		if err := Open(t, s, sandbox.Spec{}).WriteFile(t.Context(), sandbox.Login, "file", nil); err == nil {
			t.Error("the file was written")
		}
	})
}

func wantFile(t *testing.T, box sandbox.Box, place sandbox.Place, name, want string) {
	t.Helper()
	got, err := box.ReadFile(t.Context(), place, name, 100)
	if err != nil || string(got) != want {
		t.Errorf("%s in %s: got %q, %v, want %q", name, place, got, err, want)
	}
}

func wantOutput(t *testing.T, box sandbox.Box, script, want string) {
	t.Helper()
	if got := Shell(t, box, script); got != want {
		t.Errorf("%s: got %q, want %q", script, got, want)
	}
}

// hostFile makes a file that stands for one of the server's own.
func hostFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "secret")
	must(t, os.WriteFile(path, []byte("secret"), 0o600))
	return path
}

func sharesPlaces(t *testing.T, box sandbox.Box) {
	in := box.Inside()
	places := map[sandbox.Place]string{
		sandbox.Work: in.Work, sandbox.Home: in.Home, sandbox.Turn: in.Turn, sandbox.Login: in.Login,
	}
	for place, dir := range places {
		must(t, box.WriteFile(t.Context(), place, "a/b/file", []byte(place)))
		wantOutput(t, box, "cat "+dir+"/a/b/file", string(place))
		if place != sandbox.Turn {
			Shell(t, box, "cd "+dir+"/a/b && touch new && printf ' and more' >> file")
			wantFile(t, box, place, "a/b/file", string(place)+" and more")
		}
	}
}

func readsRegularFiles(t *testing.T, box sandbox.Box) {
	Shell(t, box, `set -e; printf 0123456789 > file; echo home > ~/file; mkdir folder; mkfifo pipe
		ln -s file near; ln -s ../home/file beside; ln -s .. up; ln -s /dev/zero device; ln -s `+hostFile(t)+" far")
	wantFile(t, box, sandbox.Work, "near", "0123456789")
	if got, err := box.ReadFile(t.Context(), sandbox.Work, "file", 4); err != nil || string(got) != "0123" {
		t.Errorf("with a limit: got %q, %v", got, err)
	}
	for _, name := range []string{"missing", "folder", "pipe", "beside", "up/home/file", "device", "far"} {
		if got, err := box.ReadFile(t.Context(), sandbox.Work, name, 100); !errors.Is(err, sandbox.ErrNoFile) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func replacesLeftovers(t *testing.T, box sandbox.Box) {
	secret := hostFile(t)
	Shell(t, box, `set -e; printf kept > other; ln other hard; ln -s other near; mkfifo pipe pipes; mkdir -p folder/x
		mkdir -m 0 locked; ln -s `+secret+" far; ln -s "+filepath.Dir(secret)+" host")
	for _, name := range []string{"hard", "near", "pipe", "pipes/x", "folder", "locked/x", "far", "host/secret"} {
		must(t, box.WriteFile(t.Context(), sandbox.Work, name, []byte("new")))
		wantOutput(t, box, "test -f "+name+" && ! test -L "+name+" && cat "+name, "new")
	}
	wantFile(t, box, sandbox.Work, "other", "kept")
	if got, err := os.ReadFile(secret); err != nil || string(got) != "secret" {
		t.Errorf("the host's file holds %q, %v", got, err)
	}
}

func makesFoldersAndLinks(t *testing.T, box sandbox.Box) {
	secret := hostFile(t)
	host := filepath.Dir(secret)
	Shell(t, box, "set -e; cd; mkdir kept full; touch kept/a full/b; ln -s "+host+" one; ln -s "+host+" two")
	must(t, box.MakeFolder(t.Context(), sandbox.Home, "kept"))
	must(t, box.MakeFolder(t.Context(), sandbox.Home, "one"))
	must(t, box.EmptyFolder(t.Context(), sandbox.Home, "full"))
	must(t, box.EmptyFolder(t.Context(), sandbox.Home, "two"))
	wantOutput(t, box, "cd; touch {full,one,two}/c; echo */*", "full/c kept/a one/c two/c")
	if entries, err := os.ReadDir(host); err != nil || len(entries) != 1 {
		t.Errorf("the host's folder holds %v, %v", entries, err)
	}

	Shell(t, box, "mkdir link")
	must(t, box.WriteLink(t.Context(), sandbox.Work, "link", box.Inside().Home+"/kept"))
	wantOutput(t, box, "test -L link && ls link/", "a")
}

func listsAndRemoves(t *testing.T, box sandbox.Box) {
	secret := hostFile(t)
	Shell(t, box, "set -e; mkdir dir; touch dir/{b,a}; mkfifo pipe; ln -s dir near; ln -s "+filepath.Dir(secret)+" far")
	for name, want := range map[string][]string{
		".": {"dir", "far", "near", "pipe"}, "near": {"a", "b"},
		"far": nil, "pipe": nil, "dir/a": nil, "missing": nil, "..": nil,
	} {
		got, err := box.ListFolder(t.Context(), sandbox.Work, name)
		if !slices.Equal(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
	Shell(t, box, "chmod 500 dir")
	for _, name := range []string{"far", "dir", "missing"} {
		must(t, box.Remove(t.Context(), sandbox.Work, name))
	}
	wantOutput(t, box, "echo *", "near pipe")
	if _, err := os.Stat(secret); err != nil {
		t.Error(err)
	}
}

func refusesOutsideNames(t *testing.T, box sandbox.Box) {
	ctx := t.Context()
	Shell(t, box, "printf home > ~/file; printf tree > file")
	for _, name := range []string{"", ".", "a/..", "..", "../home/file", "a/../../home/file", hostFile(t)} {
		_, err := box.ReadFile(ctx, sandbox.Work, name, 100)
		for method, err := range map[string]error{
			"ReadFile":    err,
			"WriteFile":   box.WriteFile(ctx, sandbox.Work, name, nil),
			"WriteLink":   box.WriteLink(ctx, sandbox.Work, name, "file"),
			"MakeFolder":  box.MakeFolder(ctx, sandbox.Work, name),
			"Remove":      box.Remove(ctx, sandbox.Work, name),
			"EmptyFolder": box.EmptyFolder(ctx, sandbox.Work, name),
		} {
			if err == nil {
				t.Errorf("%s took %q", method, name)
			}
		}
	}
	wantOutput(t, box, "cat ~/file; ls", "homefile")
}

func readsUntilClosed(t *testing.T, box sandbox.Box) {
	Shell(t, box, "printf renewed > "+box.Inside().Login+"/file")
	sleep := NewSleep()
	start(t, box, "exec "+string(sleep))
	Eventually(t, "it runs", sleep.Running)
	box.Stop()
	if sleep.Running() {
		t.Error("a program outlived the stop")
	}
	if _, err := box.Start(t.Context(), sandbox.Command{Program: "/bin/true"}); err == nil {
		t.Error("a program started after the stop")
	}

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := box.WriteFile(ended, sandbox.Login, "file", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a write with an ended context gave %v", err)
	}
	wantFile(t, box, sandbox.Login, "file", "renewed")

	must(t, box.Close())
	_, err := box.ReadFile(t.Context(), sandbox.Login, "file", 100)
	if err == nil || errors.Is(err, sandbox.ErrNoFile) {
		t.Errorf("a read after the close gave %v", err)
	}
}
