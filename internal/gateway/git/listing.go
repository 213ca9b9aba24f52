package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// listing is where a repository's refs stand.
type listing struct {
	// head is the default branch's ref, or detached, or empty if HEAD leads nowhere.
	head string
	// detachedAt is HEAD's commit, if head is detached.
	detachedAt string
	// refs has the refs that are served.
	refs refs
	// tookToken is true if the host took the repository's token at its own address, unasked.
	tookToken bool
}

// detached stands in for the default branch of a repository whose HEAD is on none.
const detached = "refs/parley/head"

// start is the branch that work starts from, or empty if it starts from anything else.
func (l listing) start(r Repo) string {
	ref := l.head
	if r.Branch != "" {
		ref = heads + r.Branch
	}
	if l.refs[ref] == "" {
		return ""
	}
	return ref
}

// mirrorHead is where a mirror's HEAD is to point. With no default branch, that is as in a new mirror, so that HEAD
// does not keep an old commit in reach.
func (l listing) mirrorHead() string { return cmp.Or(l.detachedAt, l.head, heads+"master") }

// equal reports whether a mirror with one listing would be the same as with the other.
func (l listing) equal(other listing) bool {
	return l.mirrorHead() == other.mirrorHead() && maps.Equal(l.refs, other.refs)
}

// add takes one of the host's refs, unless it is not served. target is what the ref points at, if it is symbolic.
func (l *listing) add(r Repo, name, id, target string) {
	switch {
	case name == "HEAD" && target != "":
		l.head = target
	case name == "HEAD":
		l.head = detached
		l.detachedAt = id
	case strings.HasSuffix(name, "^{}"):
	case isMirrored(name), r.extraHead() && name == r.Head:
		l.refs[name] = id
	}
}

// stored lists what the mirror has.
func (m mirror) stored(ctx context.Context) (l listing, err error) {
	content, err := os.ReadFile(filepath.Join(m.dir, "HEAD"))
	if err != nil {
		return listing{}, err
	}
	if l.refs, err = m.refs(ctx); err != nil {
		return listing{}, err
	}
	head := strings.TrimSpace(string(content))
	target, symbolic := strings.CutPrefix(head, "ref: ")
	if !symbolic {
		l.add(m.Repo, "HEAD", head, "")
	} else if l.refs[target] != "" {
		l.head = target
	}
	return l, nil
}

// list asks a repository's host for its refs, which also shows that these credentials may read it.
func (m *Mirrors) list(ctx context.Context, r Repo) (listing, error) {
	if parseAddress(r.URL).isHTTP() {
		// Git copes with more, such as a repository that has moved, and has the words for what it does not.
		if l, err := m.listInOneRequest(ctx, r); err == nil {
			l.tookToken = r.Token != ""
			return l, nil
		}
	}
	return listWithGit(ctx, r)
}

var headLine = regexp.MustCompile(`(?m)^ref: (\S+)\tHEAD$`)

func listWithGit(ctx context.Context, r Repo) (listing, error) {
	listed, err := listedBy(mirror{Repo: r, dir: os.DevNull}.command(ctx, "ls-remote", "--symref", "--", r.URL))
	if err != nil {
		return listing{}, err
	}
	var target string
	if found := headLine.FindStringSubmatch(listed); found != nil {
		target = found[1]
	}
	l := listing{refs: refs{}}
	for name, id := range parseRefs(listed) {
		l.add(r, name, id, target)
	}
	return l, nil
}

const (
	// oneRequestFor is short, since a kept connection may have died unnoticed.
	oneRequestFor = 5 * time.Second
	// maxListing is room for half a million refs.
	maxListing = 64 << 20
)

// listedBy is output for a list of refs, which the host can make as long as it likes.
func listedBy(cmd *exec.Cmd) (string, error) {
	var said bytes.Buffer
	cmd.Stderr = &said
	out, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	listed, readErr := io.ReadAll(io.LimitReader(out, maxListing+1))
	// A program that has more to say ends at its next write.
	out.Close()
	err = errors.Join(readErr, cmd.Wait())
	if len(listed) > maxListing {
		return "", fmt.Errorf("its list of refs is over %d MiB", maxListing>>20)
	}
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, bytes.TrimSpace(said.Bytes()))
	}
	return string(listed), nil
}

// listInOneRequest sends the ls-refs command of git's protocol 2. Git itself would open a connection and make three
// requests, and a new thread waits for the answer.
func (m *Mirrors) listInOneRequest(ctx context.Context, r Repo) (listing, error) {
	client, err := m.hostClient()
	if err != nil {
		return listing{}, err
	}
	const delimiter = "0001"
	command := bytes.NewBufferString(packet("command=ls-refs\n") + delimiter + packet("symrefs\n"))
	for _, name := range append(r.served(), "HEAD") {
		command.WriteString(packet("ref-prefix " + name + "\n"))
	}
	command.WriteString(flush)
	ctx, cancel := context.WithTimeout(ctx, oneRequestFor)
	defer cancel()
	url := strings.TrimSuffix(r.URL, "/") + "/git-upload-pack"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, command)
	if err != nil {
		return listing{}, err
	}
	request.Header.Set("User-Agent", userAgent)
	request.Header.Set("Git-Protocol", "version=2")
	request.Header.Set("Content-Type", "application/x-git-upload-pack-request")
	request.Header.Set("Accept", "application/x-git-upload-pack-result")
	r.signIn(request)
	response, err := client.Do(request)
	if err != nil {
		return listing{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return listing{}, errors.New(response.Status)
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxListing))
	if err != nil {
		return listing{}, err
	}
	return readListing(r, string(answer))
}

var (
	refLine       = regexp.MustCompile(`^([0-9a-f]{40}) (\S+)(?: symref-target:(\S+))?\n?$`)
	errNotListing = errors.New("the answer is no list of refs")
)

// readListing reads the whole answer to ls-refs.
func readListing(r Repo, answer string) (listing, error) {
	l := listing{refs: refs{}}
	for answer != flush {
		size, err := strconv.ParseUint(answer[:min(4, len(answer))], 16, 16)
		if err != nil || size < 4 || int(size) > len(answer) {
			return listing{}, errNotListing
		}
		found := refLine.FindStringSubmatch(answer[4:size])
		if found == nil {
			return listing{}, errNotListing
		}
		l.add(r, found[2], found[1], found[3])
		answer = answer[size:]
	}
	return l, nil
}

// Check reports whether a repository can be read.
func Check(ctx context.Context, r Repo) error {
	_, err := listWithGit(ctx, r)
	return err
}
