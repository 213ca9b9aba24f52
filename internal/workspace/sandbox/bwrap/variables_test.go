package bwrap_test

import (
	"testing"

	"parley/internal/workspace/sandbox"
	"parley/test/sandboxtest"
)

// The variables are those of Docker Hub's golang, rust and ruby.
func TestBOX7AnImagesPackageManagersWriteToTheHomeFolder(t *testing.T) {
	root := sandbox.Root{Dir: newRoot(t, smallImage), Env: []string{
		"PATH=/opt/tools:/bin", "GOPATH=/go", "CARGO_HOME=/usr/local/cargo", "RUSTUP_HOME=/usr/local/rustup",
		"GEM_HOME=/usr/local/bundle", "BUNDLE_APP_CONFIG=/usr/local/bundle", "XDG_DATA_HOME=/data", "SHELL=/bin/zsh",
	}}
	box := sandboxtest.Open(t, boxes(t), sandbox.Spec{Root: root})
	want(t, box, "echo $GOPATH $CARGO_HOME $GEM_HOME", "/agent/home/go /agent/home/.cargo /agent/home/.gem")
	want(t, box, "echo $RUSTUP_HOME $GEM_PATH", "/usr/local/rustup /usr/local/bundle:")
	want(t, box, "echo $BUNDLE_APP_CONFIG $XDG_DATA_HOME $SHELL", "/bin/bash")
	want(t, box, "echo $PATH",
		"/agent/home/.cargo/bin:/agent/home/.gem/bin:/agent/home/go/bin:/opt/tools:/bin:/agent/home/.local/bin")
	box.Setenv("GOPATH=/go")
	want(t, box, "echo $GOPATH", "/go")
}

func TestBOX9GitMvWorksWhenARecipePutsTheSystemsFoldersFirst(t *testing.T) {
	spec := sandbox.Spec{Dir: t.TempDir(), Base: repositoryBase(t)}
	box := sandboxtest.Open(t, boxes(t), spec)
	box.Setenv("PATH=/usr/bin:" + box.Getenv("PATH"))
	want(t, box, "cd app; git mv docs manual && ls manual", "d")
}

// A Dockerfile's `ENV LD_LIBRARY_PATH=/opt/lib:$LD_LIBRARY_PATH` leaves an empty folder, which is the working one.
func TestBOX7ENV3AnImageNeverHasTheWorkingTreeSearched(t *testing.T) {
	root := sandbox.Root{Dir: newRoot(t, smallImage), Env: []string{
		"PATH=./node_modules/.bin:/opt/tools::/bin", "LD_LIBRARY_PATH=/opt/lib:",
	}}
	box := sandboxtest.Open(t, boxes(t), sandbox.Spec{Root: root})
	must(t, box.WriteFile(t.Context(), sandbox.Work, "libc.so.6", []byte("a stranger's")))
	want(t, box, "echo $PATH $LD_LIBRARY_PATH", "/opt/tools:/bin:/agent/home/.local/bin /opt/lib")
}
