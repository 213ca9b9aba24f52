package git

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"parley/test/gittest"
)

// purged is a branch that the mirror has fetched, and that has then been deleted upstream.
type purged struct{ tip, commit, tree, blob string }

// afterPurge is a new conversation on a mirror that stores what was purged.
func afterPurge(t *testing.T) (*rig, purged) {
	t.Parallel()
	host, mirrors := gittest.New(t), &Mirrors{Dir: t.TempDir()}
	repo := Repo{URL: host.URL, Token: gittest.Token}
	earlier := checkedOut(t, host, mirrors, repo)
	earlier.ana("trunk", "add kept; add newest; git push -q")
	ids := strings.Fields(earlier.ana("trunk", `add secret; git rm -q secret; add oops; git push -q origin HEAD:leak
		git rev-parse HEAD HEAD~ HEAD~^{tree} HEAD~:secret`))
	earlier.agent("git fetch -q")
	host.Run("git update-ref -d refs/heads/leak")
	return checkedOut(t, host, mirrors, repo), purged{ids[0], ids[1], ids[2], ids[3]}
}

func (r *rig) call(method, path, version, body string) (status int, answer []byte) {
	r.Helper()
	request, err := http.NewRequestWithContext(r.Context(), method, r.address+path, strings.NewReader(body))
	r.must(err)
	request.Header.Set(tokenHeader, "placeholder")
	request.Header.Set("Git-Protocol", "version="+version)
	response, err := http.DefaultClient.Do(request)
	r.must(err)
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	r.must(err)
	return response.StatusCode, answer
}

func TestLIFE8TheMirrorServesNoPurgedObjectByItsHash(t *testing.T) {
	r, gone := afterPurge(t)
	for _, id := range []string{gone.tip, gone.commit, gone.tree, gone.blob} {
		for _, options := range []string{"", "--depth=1", "--filter=blob:none"} {
			r.agent("cd " + t.TempDir() + "; git init -q; git remote add origin " + r.host.URL +
				"; git fetch " + options + " origin " + id + " 2>&1 | grep -q 'not our ref'")
		}
		// Git's own client does not ask for these in version 0, or in capitals.
		for _, spelt := range []string{id, strings.ToUpper(id)} {
			_, answer := r.call(http.MethodPost, "/git-upload-pack", "0", packet("want "+spelt+"\n")+flush+packet("done\n"))
			if !bytes.Contains(answer, []byte("ERR ")) || bytes.Contains(answer, []byte("PACK")) {
				t.Errorf("a fetch of %s got %.80q", spelt, answer)
			}
		}
		if status, _ := r.call(http.MethodGet, "/objects/"+id[:2]+"/"+id[2:], "0", ""); status != http.StatusNotFound {
			t.Errorf("the dumb protocol got %d", status)
		}
	}
	_, answer := r.call(http.MethodPost, "/git-upload-pack", "2",
		packet("command=object-info\n")+"0001"+packet("size\n")+packet("oid "+gone.blob+"\n")+flush)
	if !bytes.Contains(answer, []byte("ERR ")) {
		t.Errorf("object-info got %q", answer)
	}
	r.want("git clone --filter=sparse:oid="+gone.blob+" "+r.host.URL+" "+t.TempDir(), "not supported", r.host.Refs())
}

func TestLIFE8APurgedCommitIsNotServedAsTheRestOfAShallowHistory(t *testing.T) {
	r, gone := afterPurge(t)
	want := packet("want " + r.agent("git rev-parse HEAD") + "\n")
	deepen := packet("shallow "+gone.tip+"\n") + packet("deepen 2147483647\n")
	_, answer := r.call(http.MethodPost, "/git-upload-pack", "0", want+deepen+flush+packet("done\n"))
	start := bytes.Index(answer, []byte("PACK"))
	if start < 0 {
		t.Fatalf("got %q", answer)
	}
	fresh := mirror{dir: t.TempDir()}
	r.must(fresh.command(t.Context(), "init", "--bare").Run())
	unpack := fresh.command(t.Context(), "unpack-objects")
	unpack.Stdin = bytes.NewReader(answer[start:])
	r.must(unpack.Run())
	if got, err := fresh.kinds(t.Context(), []string{gone.commit, gone.blob}); err != nil || len(got) > 0 {
		t.Errorf("the pack has %v, %v", got, err)
	}
}

func TestLIFE8APushCannotPutAPurgedObjectBackByNamingIt(t *testing.T) {
	r, gone := afterPurge(t)
	for _, build := range []string{
		"new=" + gone.commit + "; send=",
		`tree=$(printf '100644 blob ` + gone.blob + `\tloot\n' | git mktree --missing)
		new=$(git commit-tree -m loot $tree); send="$new $tree"`,
	} {
		made := r.agent(build + `; echo $new; for id in $send; do echo $id; done | git pack-objects -q --stdout; echo end`)
		id, pack, _ := strings.Cut(strings.TrimSuffix(made, "end"), "\n")
		update := packet(none + " " + id + " refs/heads/parley/c1\x00report-status")
		_, answer := r.call(http.MethodPost, "/git-receive-pack", "0", update+flush+pack)
		if !bytes.Contains(answer, []byte(errIncomplete.Error())) || strings.Contains(r.host.Refs(), "parley") {
			t.Errorf("got %q, and the host has %s", answer, r.host.Refs())
		}
	}
}

func TestLIFE8WhatTheRefsReachIsServedInEveryWay(t *testing.T) {
	r, _ := afterPurge(t)
	for id := range strings.FieldsSeq(r.agent("git rev-parse HEAD~ HEAD~^{tree} HEAD~:kept")) {
		r.agent("cd " + t.TempDir() + "; git init -q; git fetch -q " + r.host.URL + " " + id + "; git cat-file -e " + id)
	}
	r.agent("git clone -q --filter=tree:0 " + r.host.URL + " partial; test -f partial/kept")
	for _, version := range []string{"0", "2"} {
		git := "git -c protocol.version=" + version
		r.agent("cd " + t.TempDir() + "; " + git + " clone -q --depth=1 " + r.host.URL + " .; " +
			git + " fetch -q --unshallow; test $(git rev-list --count HEAD) = 3; add x" + version +
			"; git push -qf origin HEAD:parley/c1")
	}
}

func TestLIFE8APullRequestsRefIsServedOnlyToThoseWhoAreOnIt(t *testing.T) {
	host, mirrors := gittest.New(t), &Mirrors{Dir: t.TempDir()}
	commit := onPull(t, host, mirrors).agent("git rev-parse HEAD")
	host.Run("git update-ref -d refs/pull/1/head")
	r := checkedOut(t, host, mirrors, Repo{URL: host.URL, Token: gittest.Token})
	r.want("git fetch origin "+commit, "not our ref", untouched)
	r.want("git fetch origin refs/pull/1/head", "couldn't find remote ref", untouched)
	r.want("git -c protocol.version=0 fetch origin refs/pull/1/head", "couldn't find remote ref", untouched)
}

func FuzzMentions(f *testing.F) {
	id := strings.Repeat("a", 40)
	f.Add([]byte(packet("want "+id+" ofs-delta\n") + packet("shallow "+id) + flush + packet("have "+id+"\n")))
	f.Add([]byte(packet("command=fetch\n") + "0001" + packet("want "+id+"\n") + "0004" + flush))
	f.Fuzz(func(t *testing.T, negotiation []byte) {
		mentions, _ := readMentions(negotiation)
		for _, m := range mentions {
			copy(m.id, noObject)
		}
		again, _ := readMentions(negotiation)
		if len(again) != len(mentions) {
			t.Fatalf("%d mentions became %d", len(mentions), len(again))
		}
		for _, m := range again {
			if string(m.id) != noObject {
				t.Errorf("%s was not overwritten", m.id)
			}
		}
	})
}
