package git

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"parley/internal/chat"
)

const (
	// maxPush is what the common hosts take.
	maxPush = 2 << 30
	// incoming begins the name of a folder that holds one push's objects, so that none gets into the mirror.
	incoming = "incoming-"
)

// listForPush offers only as much of the protocol as push speaks.
func (q request) listForPush() error {
	refs, err := output(q.command(q.ctx, "for-each-ref", "--format=%(objectname) %(refname)"))
	if err != nil {
		return err
	}
	abilities := "\x00report-status delete-refs ofs-delta"
	for line := range strings.Lines(cmp.Or(refs, none+" capabilities^{}")) {
		fmt.Fprint(q.w, packet(strings.TrimSpace(line)+abilities+"\n"))
		abilities = ""
	}
	fmt.Fprint(q.w, flush)
	return nil
}

func (q request) push() error {
	updates, err := readUpdates(q.r.Body)
	if err != nil {
		fmt.Fprint(q.w, packet("ERR "+err.Error()))
		return nil
	}
	// Git probes with an empty push before a large one.
	if len(updates) == 0 {
		return nil
	}
	objects, err := os.MkdirTemp(q.dir, incoming)
	if err != nil {
		return err
	}
	defer os.RemoveAll(objects)
	apart := func(args ...string) *exec.Cmd {
		cmd := q.command(q.ctx, args...)
		cmd.Env = append(cmd.Env, "GIT_OBJECT_DIRECTORY="+objects, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+q.dir+"/objects")
		return cmd
	}
	if slices.ContainsFunc(updates, func(u Update) bool { return !u.Deletes() }) {
		unpack := apart("index-pack", "--stdin", "--fix-thin", "--strict", fmt.Sprint("--max-input-size=", maxPush))
		unpack.Stdin = q.r.Body
		if _, err := output(unpack); err != nil {
			_, _ = io.CopyN(io.Discard, q.r.Body, maxPush) // git reads no answer until it has sent all
			fmt.Fprint(q.w, packet("ERR the push is over 2 GiB, or has objects that `git fsck` refuses"))
			return err
		}
	}

	head, headErr := q.head(q.ctx)
	var report strings.Builder
	report.WriteString(packet("unpack ok\n"))
	for _, u := range updates {
		refusal := errUnreachable
		if headErr == nil {
			refusal = q.permit(u, head)
		}
		if refusal == nil {
			refusal = q.forward(apart, u)
		}
		if refusal != nil {
			report.WriteString(packet(fmt.Sprintf("ng %s %s\n", u.Ref, chat.Clip(strings.Join(strings.Fields(refusal.Error()), " "), 500))))
		} else {
			report.WriteString(packet("ok " + u.Ref + "\n"))
		}
	}
	fmt.Fprint(q.w, report.String(), flush)
	return headErr
}

var errUnreachable = errors.New("the repository's host is down, or does not let Parley push")

func (q request) permit(u Update, head string) error {
	verdict := u.judge(q.Own, head)
	if verdict == deny {
		return fmt.Errorf("Parley never pushes to the default branch; push to %s", q.Own) //nolint:staticcheck // it is a name
	}
	return q.Permit(q.ctx, q.Repo, u, verdict == allow)
}

var rejection = regexp.MustCompile(`(?m)^!\t.*\t\[.*?\] \((.*)\)$`)

// forward makes one update, if the ref is still where the agent saw it.
func (q request) forward(git func(...string) *exec.Cmd, u Update) error {
	id := func(id string) string { return strings.TrimPrefix(id, none) }
	said, err := output(git("push", "--porcelain", "--force-with-lease="+u.Ref+":"+id(u.Old), "--", q.URL, id(u.New)+":"+u.Ref))
	if m := rejection.FindStringSubmatch(said); m != nil {
		return errors.New(m[1])
	}
	if q.fail(err); err != nil {
		return errUnreachable
	}
	return nil
}
