package image

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// alternative is a link that update-alternatives would make, such as /usr/bin/awk or a library's usual name.
type alternative struct {
	link, target string
	priority     int
}

// alternativesIn finds the alternatives that shell scripts install, the most wanted first. The scripts are not run,
// so only those count whose paths are written out.
func alternativesIn(scripts string) (found []alternative) {
	for line := range strings.Lines(strings.ReplaceAll(scripts, "\\\n", " ")) {
		line, _, _ = strings.Cut(line, "#")
		_, call, ok := strings.Cut(line, "update-alternatives ")
		if !ok {
			continue
		}
		words := strings.Fields(strings.NewReplacer(`"`, "", "'", "", ";", " ").Replace(call))
		priority := 0
		for i, word := range words {
			// The forms are --install LINK NAME TARGET PRIORITY, and after it --slave LINK NAME TARGET.
			if word == "--install" && i+4 < len(words) {
				priority, _ = strconv.Atoi(words[i+4])
			}
			namesLink := (word == "--install" || word == "--slave") && i+3 < len(words)
			if namesLink && isWrittenOut(words[i+1]) && isWrittenOut(words[i+3]) {
				found = append(found, alternative{link: words[i+1], target: words[i+3], priority: priority})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b alternative) int { return cmp.Compare(b.priority, a.priority) })
	return found
}

func isWrittenOut(word string) bool { return path.IsAbs(word) && !strings.ContainsAny(word, "$`*\x00") }

// linkAlternatives makes the links that neither the host nor the root has, and whose targets the root has.
func (u *unpacker) linkAlternatives(all []alternative) error {
	for _, a := range all {
		if _, err := os.Lstat(a.link); err == nil || !u.has(a.target) || u.has(a.link) {
			continue
		}
		folder, err := u.makeFolder(path.Dir(relative(a.link)))
		if err != nil {
			return err
		}
		if err := u.reserve(0); err != nil {
			return err
		}
		if err := u.symlink(a.target, path.Join(folder, path.Base(a.link))); err != nil && !os.IsExist(err) {
			return err
		}
	}
	return nil
}
