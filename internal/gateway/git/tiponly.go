package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"parley/internal/lib/async"
)

// A tip mirror has one branch's newest commit and nothing else. It serves those who wait for a large repository's
// first checkout. It is a folder of its own, so no push and no rule ever sees a part of a history.

// usualLongHistory is the size, besides the newest commit, from which a history is not worth waiting for.
const usualLongHistory = 32 << 20

func (m *Mirrors) tipOf(r Repo, branchRef string) mirror {
	dir := fmt.Sprintf("%s.tip-%.10x", m.of(r).dir, sha256.Sum256([]byte(branchRef)))
	return mirror{Repo: r, dir: dir, tipOnly: true}
}

// bringTip brings a tip mirror to where a listing has the branch that work starts from. source is fetched from.
func (m *Mirrors) bringTip(ctx context.Context, r Repo, source string, l listing) (mirror, listing, error) {
	start := l.start(r)
	tip := m.tipOf(r, start)
	only := listing{head: start, refs: refs{start: l.refs[start]}, tookToken: l.tookToken}
	fetch := []string{"--depth=1", "--no-tags", "--", source, "+" + start + ":" + start}
	return tip, only, m.bring(ctx, tip, only, fetch)
}

// tipWillDo reports whether work can begin on a branch's newest commit alone. A pull request needs its merge base.
func (l listing) tipWillDo(r Repo) bool { return r.Head == "" && l.start(r) != "" }

// refreshStart is refresh for someone who needs only the commit that work starts from. While a large repository's
// history is on its way, it gives a tip mirror.
func (m *Mirrors) refreshStart(ctx context.Context, r Repo) (mirror, listing, error) {
	host, err := m.list(ctx, r)
	if err != nil {
		return mirror{}, listing{}, err
	}
	whole := m.of(r)
	if first := m.awaitFirstFetch(ctx, r); first != nil && host.tipWillDo(r) {
		// A repository with much in its tip and little history may be whole first.
		race, cancel := async.Within(ctx, first.filled)
		defer cancel()
		tip, only, err := m.bringTip(race, r, r.URL, host)
		if !whole.exists() {
			return tip, only, err
		}
	}
	return whole, host, m.bring(ctx, whole, host, whole.fetchAll(host))
}

// shorten gives a tip mirror in place of a whole one whose history is long.
func (m *Mirrors) shorten(ctx context.Context, whole mirror, l listing) (mirror, error) {
	if whole.tipOnly || !l.tipWillDo(whole.Repo) {
		return whole, nil
	}
	limit := cmp.Or(m.longHistory, usualLongHistory)
	total, err := whole.size(ctx)
	if err != nil || total < limit {
		return whole, err
	}
	commit := l.refs[l.start(whole.Repo)]
	said, err := output(whole.command(ctx, "rev-list", "--objects", "--no-walk", "--disk-usage", commit, "--"))
	if err != nil {
		return whole, err
	}
	tipSize, err := strconv.ParseInt(strings.TrimSpace(said), 10, 64)
	if err != nil || total-tipSize < limit {
		return whole, err
	}
	tip, _, err := m.bringTip(ctx, whole.Repo, whole.dir, l)
	return tip, err
}

var sizeLine = regexp.MustCompile(`(?m)^size(?:-pack)?: (\d+)$`)

// size is how many bytes the mirror's objects take.
func (m mirror) size(ctx context.Context) (total int64, err error) {
	counted, err := output(m.command(ctx, "count-objects", "--verbose"))
	for _, line := range sizeLine.FindAllStringSubmatch(counted, -1) {
		kibibytes, _ := strconv.ParseInt(line[1], 10, 64) // the line has only digits
		total += kibibytes << 10
	}
	return total, err
}

// forReading gives a mirror in which the commits of a repository's tip mirrors can be read too.
func (m *Mirrors) forReading(r Repo) mirror {
	reader := m.of(r)
	prefix := filepath.Base(reader.dir) + ".tip-"
	entries, _ := os.ReadDir(m.Dir) // with no folder, git says that there is no mirror
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) || strings.HasSuffix(entry.Name(), draftSuffix) {
			continue
		}
		dir := filepath.Join(m.Dir, entry.Name())
		if reader.exists() {
			reader.alternates = append(reader.alternates, filepath.Join(dir, "objects"))
		} else {
			reader.dir = dir
		}
	}
	return reader
}

// tipAgent is the User-Agent with which a checkout says that the newest commit will do.
const tipAgent = "git/parley-tip"

// IsTipOnly reports whether a checkout is still without its history.
func (r Repo) IsTipOnly(ctx context.Context, shell Shell) bool {
	said, err := shell(ctx, "-c", withFunctions(`cd "./$1" && is_tip_only && echo tip only`), "tip-only", r.Dir)
	return err == nil && said == "tip only\n"
}

// CompleteHistory gives a checkout its history, tags and other branches, if it lacks them. That can take minutes, and
// needs a grant. The agent may use git meanwhile, and a call that is cut off leaves the checkout as it was.
func (r Repo) CompleteHistory(ctx context.Context, shell Shell) error {
	said, err := shell(ctx, "-c", withFunctions(`exec 2>&1; cd "./$1" && complete_history`), "history", r.Dir)
	if err == nil {
		return nil
	}
	// A shell that is killed leaves its download, which would go into a snapshot.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyFor)
	defer cancel()
	_, tidyErr := shell(ctx, "-c", withFunctions(`cd "./$1" && rm -rf "$side_repository"`), "tidy", r.Dir)
	return errors.Join(fmt.Errorf("%w: %s", err, strings.TrimSpace(said)), tidyErr)
}

const tidyFor = 10 * time.Second
