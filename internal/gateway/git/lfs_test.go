package git

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parley/test/giteatest"
	"parley/test/gittest"
)

// commitPointer has a person without git-lfs commit a pointer to trunk.
func commitPointer(r *rig, name, pointer string) {
	r.ana("trunk", fmt.Sprintf(`echo '*.bin filter=lfs diff=lfs merge=lfs -text' > .gitattributes
		printf '%s' > %s; git add .; git commit -qm large; git push -q`, pointer, name))
}

// withLargeFile is a conversation that has not checked out yet, on a repository whose logo.bin is in a bucket.
func withLargeFile(t *testing.T) (*rig, *gittest.Bucket) {
	host := gittest.New(t)
	bucket := host.AddBucket()
	r := newRig(t, host, &Mirrors{Dir: t.TempDir()}, Repo{URL: host.URL, Token: gittest.Token, Dir: "."})
	commitPointer(r, "logo.bin", bucket.Put("logo"))
	return r, bucket
}

func (r *rig) mustCheckOut() string {
	r.Helper()
	out, err := r.checkout(r.repo)
	if err != nil {
		r.Fatalf("%v: %s", err, out)
	}
	return out
}

func (r *rig) has(text, part string) {
	r.Helper()
	if !strings.Contains(text, part) {
		r.Errorf("%q lacks %q", text, part)
	}
}

func TestGIT5_LargeFilesGoToGiteaAndBack(t *testing.T) {
	gitea := giteatest.Start(t, giteatest.Options{TLS: true})
	t.Setenv("GIT_SSL_CAINFO", gitea.CAFile)
	upstream := gitea.NewRepo("app")
	upstream.TrackLFS("*.bin")
	upstream.Push(map[string]string{"art/logo.bin": "logo"})
	token := gitea.Token("write:repository")
	r := newRig(t, nil, &Mirrors{Dir: t.TempDir()}, Repo{URL: upstream.URL, Token: token, Dir: "."})

	r.same(r.mustCheckOut(), "")
	r.same(r.agent("cat art/logo.bin; git status --porcelain"), "logo")
	r.agent("add new.bin; git push -q; ! grep -r " + token + " .")
	r.same(upstream.Run("git fetch -q; git checkout -q parley/c1; git show HEAD:new.bin | grep -c oid; cat new.bin"),
		"1\nnew.bin")

	upstream.Push(map[string]string{"new.bin": "theirs"})
	r.same(r.nextTurn(), "parley/c1 moved")
	r.same(r.agent("cat new.bin; git status --porcelain; ls"), "theirsart\nnew.bin")
	if _, err := r.tracker.Mirrors.listInOneRequest(t.Context(), r.repo); err != nil {
		t.Errorf("GIT-9: Gitea is not listed in one request: %v", err)
	}
}

func TestGIT5_NoTokenOrSignedLinkEntersTheSandbox(t *testing.T) {
	t.Parallel()
	r, _ := withLargeFile(t)
	commitPointer(r, "lost.bin", gittest.Pointer("lost"))
	seen := r.mustCheckOut()
	r.has(seen, "Some large files are only pointers")
	r.same(r.agent("cat logo.bin lost.bin"), "logo"+strings.TrimSpace(gittest.Pointer("lost")))

	seen += r.agent(`export GIT_TRACE=1 GIT_CURL_VERBOSE=1 LFS_DEBUG_HTTP=1
		rm -r .git/lfs/objects; git lfs fetch || true; add new.bin; git push`)
	r.has(seen, `"href":"`+r.address)
	r.has(seen, "No object at")
	for _, secret := range append(r.repo.tokenForms(), gittest.Signature) {
		if strings.Contains(seen, secret) {
			t.Errorf("the sandbox saw %s", secret)
		}
	}
}

func TestGIT6_ALargeFileLeavesOnlyWithAPermittedPush(t *testing.T) {
	t.Parallel()
	r, bucket := withLargeFile(t)
	r.mustCheckOut()
	r.host.Before(func(request *http.Request) {
		if strings.Contains(request.URL.Path, "/lfs/") {
			t.Errorf("the host got %s", request.URL)
		}
	})
	refs := r.host.Refs()
	r.want("add secret.bin; git push origin HEAD:dev", "nobody approved it", refs)
	r.want("git lfs push --all origin; git push origin HEAD:trunk", "default branch", refs)
	r.host.Before(func(*http.Request) {})

	r.agent("git reset -q --hard HEAD~; add fine.bin; git push -q")
	if got := bucket.Uploads(); !maps.Equal(got, map[string]bool{"fine.bin\n": true}) {
		t.Errorf("the bucket got %v", got)
	}
	r.revoke()
	if left, err := os.ReadDir(filepath.Join(r.tracker.Mirrors.Dir, "uploads")); err != nil || len(left) > 0 {
		t.Errorf("after the turn, there wait %v, %v", left, err)
	}
}

func TestGIT6_APushLeavesNoPointerToNothing(t *testing.T) {
	t.Parallel()
	r, bucket := withLargeFile(t)
	r.mustCheckOut()
	r.want("add new.bin; git push --no-verify", "run `git lfs push origin HEAD`", r.host.Refs())
	r.agent("git lfs push origin HEAD; git push -q --no-verify")
	if !bucket.Uploads()["new.bin\n"] {
		t.Errorf("the bucket got %v", bucket.Uploads())
	}
	// With no store, a pointer is an ordinary file.
	r.host.LFS = http.NotFoundHandler()
	r.agent("printf '" + gittest.Pointer("sample") + "' > sample; git add .; git commit -qm sample; git push --no-verify")
	r.want("add more.bin; git push", "its large files were not stored", r.host.Refs())
}

func TestGIT5_ARepositorysOwnSettingsDoNotSteerTheGateway(t *testing.T) {
	t.Parallel()
	r, _ := withLargeFile(t)
	callers := make(chan string, 100)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		callers <- request.UserAgent() + request.Header.Get("Authorization") + request.Header.Get(tokenHeader)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer other.Close()
	r.ana("trunk", "git config -f .lfsconfig lfs.url "+other.URL+"; git add .; git commit -qm elsewhere; git push -q")
	r.has(r.mustCheckOut(), "only pointers")
	if len(callers) == 0 {
		t.Error("git-lfs did not go there itself")
	}
	for len(callers) > 0 {
		if caller := <-callers; strings.Contains(caller, "Parley") || !strings.HasSuffix(caller, ")") {
			t.Errorf("the other store was called by %s", caller)
		}
	}
	r.same(r.agent("git config -f .lfsconfig lfs.url "+r.host.URL+"/info/lfs; git lfs pull; cat logo.bin"), "logo")
}

func TestGIT5_LargeFilesWorkOverSSH(t *testing.T) {
	host := gittest.New(t)
	bucket := host.AddBucket()
	signIn := base64.StdEncoding.EncodeToString([]byte("ssh:" + gittest.Token))
	// This stands in for ssh. The store would echo its header to the bucket, so the test only downloads.
	t.Setenv("GIT_SSH_COMMAND", `f() {
		for last; do :; done
		case "$*" in
		-G*) ;;
		"-p 2222 git@example.invalid git-lfs-authenticate `+host.Dir+` download")
			echo '{"href": "`+host.URL+`/info/lfs", "header": {"Authorization": "Basic `+signIn+`"}}' ;;
		*) env -u GIT_DIR PATH=/usr/bin:/bin sh -c "$last" ;;
		esac
	}; f`)
	for url, want := range map[string]string{
		"ssh://git@example.invalid:2222" + host.Dir: "",
		"git@example.invalid:" + host.Dir:           "does not answer git-lfs-authenticate",
		"file://" + host.Dir:                        "only for a repository with an HTTPS or SSH address",
	} {
		r := newRig(t, host, &Mirrors{Dir: t.TempDir()}, Repo{URL: url, Dir: "."})
		commitPointer(r, "logo.bin", bucket.Put(url))
		r.has(r.mustCheckOut(), want)
		if filled := r.agent("cat logo.bin") == url; filled != (want == "") {
			t.Errorf("%s: filled in is %v", url, filled)
		}
	}
}

func TestGIT5_WithoutGitLFSTheCheckoutSaysSo(t *testing.T) {
	t.Parallel()
	r, _ := withLargeFile(t)
	bin := t.TempDir()
	r.host.Run("for name in git cat; do ln -s /usr/bin/$name " + bin + "; done")
	r.env = append(r.env, "PATH="+bin)
	r.has(r.mustCheckOut(), "git-lfs is not in the sandbox")
	r.same(r.agent("add one; git status --porcelain; cat logo.bin")+"\n", gittest.Pointer("logo"))
}

func TestGIT6_AWrongOrOversizedUploadIsRefused(t *testing.T) {
	t.Parallel()
	u := &uploads{mirrors: &Mirrors{Dir: t.TempDir()}, waiting: map[storedAt]upload{}}
	at := storedAt{oid: strings.Repeat("a", 64)}
	if err := u.receive(at, 5, strings.NewReader("other")); err == nil || u.has(at) || u.bytes != 0 || u.count != 0 {
		t.Errorf("wrong content gives %v, and leaves %d bytes", err, u.bytes)
	}
	u.reserve(maxUploads - 4)
	if err := u.receive(at, 5, nil); !errors.Is(err, errTooManyUploads) {
		t.Errorf("too much gives %v", err)
	}
	object := `{"oid": "` + at.oid + `", "size": 1}`
	for _, asked := range []string{
		``, `{"operation": "delete"}`, `{"operation": "upload", "hash_algo": "md5"}`,
		`{"operation": "upload", "objects": [{"oid": "../../x", "size": 1}]}`,
		`{"operation": "upload", "objects": [` + strings.Replace(object, "1", "-1", 1) + `]}`,
		`{"operation": "upload", "objects": [` + strings.Repeat(object+",", maxBatch) + object + `]}`,
	} {
		if _, _, err := readBatch(strings.NewReader(asked)); err == nil {
			t.Errorf("%.80s was taken", asked)
		}
	}
}

func TestGIT5_AStoreCannotSendTheGatewayJustAnywhere(t *testing.T) {
	t.Parallel()
	repo := Repo{URL: "https://example.com/app"}
	for _, href := range []string{"http://example.com/object", "file:///etc/passwd", "/object", "", "https://a b"} {
		if _, err := repo.requestFor(t.Context(), http.MethodGet, action{Href: href}, nil); err == nil {
			t.Errorf("%q was taken", href)
		}
	}
	// Nothing is dialled.
	for address, refused := range map[string]bool{"169.254.1.1:80": true, "[fe80::1]:80": true, "10.0.0.1:443": false} {
		if err := refuseLinkLocal("tcp", address, nil); (err != nil) != refused {
			t.Errorf("%s gives %v", address, err)
		}
	}
}

func TestGIT6_PointersAreFoundAmongAnyOtherFiles(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(15, 6))
	for range 300 {
		var contents strings.Builder
		var want []int64
		for range random.IntN(8) {
			size := random.IntN(50)
			file := gittest.Pointer(strings.Repeat("x", size))
			switch random.IntN(4) {
			case 0:
				file = fmt.Sprintf("\n%d\n%s\n", len(file), file)
			case 1:
				file = file[:random.IntN(len(file)-4)]
			default:
				want = append(want, int64(size))
			}
			fmt.Fprintf(&contents, "%d\n%s\n", len(file), file)
		}
		var got []int64
		for _, p := range readPointers(contents.String()) {
			got = append(got, p.Size)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%q has %v, want %v", contents.String(), got, want)
		}
	}
}
