package git

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// maxNegotiation is far more than the list of what a fetch wants and has.
const maxNegotiation = 16 << 20

func (q request) fetch(listing bool) (err error) {
	var body io.Reader = q.r.Body
	if q.r.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return err
		}
	}
	negotiation, err := io.ReadAll(io.LimitReader(body, maxNegotiation+1))
	if err != nil {
		return err
	}
	if len(negotiation) > maxNegotiation {
		http.Error(q.w, "The fetch's request is over 16 MiB.", http.StatusRequestEntityTooLarge)
		return nil
	}
	refusal, err := q.screen(negotiation)
	if err != nil {
		return err
	}
	if refusal != "" {
		fmt.Fprint(q.w, packet("ERR "+refusal))
		return nil
	}
	return q.uploadPack(negotiation, listing)
}

// uploadPack has git answer a fetch that has been screened.
func (q request) uploadPack(negotiation []byte, listing bool) error {
	// The sparse filter would read any blob that it is told to.
	args := []string{"-c", "uploadpack.allowFilter=true", "-c", "uploadpackfilter.sparse:oid.allow=false"}
	args = append(args, "-c", "uploadpack.hideRefs=refs")
	for _, name := range q.served() {
		args = append(args, "-c", "uploadpack.hideRefs=!"+name)
	}
	args = append(args, "upload-pack", "--stateless-rpc")
	if listing {
		args = append(args, "--advertise-refs")
	}
	cmd := q.command(q.ctx, append(args, q.dir)...)
	if strings.Contains(q.r.Header.Get("Git-Protocol"), "version=2") {
		cmd.Env = append(cmd.Env, "GIT_PROTOCOL=version=2")
	}
	cmd.Stdin = bytes.NewReader(negotiation)
	cmd.Stdout = q.w
	return cmd.Run()
}

// noObject is an id that no object has.
const noObject = "ffffffffffffffffffffffffffffffffffffffff"

// screen keeps a fetch to what the served refs reach, since git by itself hands out any object that it stores.
// It refuses a fetch that wants another object. Where a fetch only says that it has one, screen overwrites the id,
// or else git would send that commit's parents, or deltas against its files.
func (q request) screen(negotiation []byte) (refusal string, err error) {
	mentions, refusal := readMentions(negotiation)
	if refusal != "" || len(mentions) == 0 {
		return refusal, nil
	}
	tips, err := q.tips(q.ctx)
	if err != nil {
		return "", err
	}
	var ids []string
	for _, m := range mentions {
		ids = append(ids, string(m.id))
	}
	unreached, err := q.unreached(q.ctx, ids, tips)
	if err != nil {
		return "", err
	}
	for _, m := range mentions {
		if !unreached[string(m.id)] {
			continue
		}
		if m.wanted {
			return "upload-pack: not our ref " + string(m.id), nil
		}
		copy(m.id, noObject)
	}
	return "", nil
}

// mention is an object that a fetch names. id is a part of the request's own bytes.
type mention struct {
	id     []byte
	wanted bool
}

var (
	namesObject = regexp.MustCompile(`^(want|have|shallow) `)
	objectID    = regexp.MustCompile(`^[0-9a-f]{40}( |$)`)
)

// readMentions finds every object that a fetch names, in any version of the protocol.
func readMentions(negotiation []byte) (all []mention, refusal string) {
	const malformed = "that is not a fetch"
	for rest := negotiation; len(rest) > 0; {
		if len(rest) < 4 {
			return nil, malformed
		}
		size, err := strconv.ParseUint(string(rest[:4]), 16, 16)
		if err != nil || int(size) > len(rest) {
			return nil, malformed
		}
		// The sizes below 4 stand for marks between sections.
		size = max(size, 4)
		line := bytes.TrimSuffix(rest[4:size], []byte("\n"))
		rest = rest[size:]

		command, isCommand := strings.CutPrefix(string(line), "command=")
		if isCommand && command != "ls-refs" && command != "fetch" {
			return nil, "only ls-refs and fetch are served"
		}
		verb := namesObject.Find(line)
		if verb == nil {
			continue
		}
		id := line[len(verb):]
		if !objectID.Match(id) {
			return nil, malformed
		}
		all = append(all, mention{id: id[:len(noObject)], wanted: string(verb) == "want "})
	}
	return all, ""
}
