package pulls

import (
	"fmt"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/pipeline/forgetext"
)

// What a pull request is told. None of it says anything of the thread.
const (
	sayAnsweredElsewhere = "I have worked on this, and answered in the conversation that opened this pull request. " +
		"Any change that I made is on the branch."
	sayUnfinished = "I began on this, and did not finish. A person needs to take it up."
	sayNotTakenUp = "I could not take this up. A person needs to."
)

// maxNamed is how many checks or people a line in the thread names.
const maxNamed = 6

// sayNews tells the thread what has happened.
func (l *look) sayNews(n news) string {
	number := l.seen.pull.Number
	var all []string
	if len(n.comments) > 0 {
		all = append(all, fmt.Sprintf("%s commented on pull request #%d.", l.list(authors(n.comments)), number))
	}
	if n.conflict {
		all = append(all, fmt.Sprintf("Pull request #%d conflicts with its base.", number))
	}
	if len(n.failed) > 0 {
		all = append(all, fmt.Sprintf("Checks failed on pull request #%d: %s.", number, l.list(checkNames(n.failed))))
	}
	return strings.Join(all, " ")
}

// sayBegun tells the thread what has begun a turn.
func (l *look) sayBegun(n news) string {
	if len(n.failed) == 0 {
		return l.sayNews(n)
	}
	return fmt.Sprintf("%s This is try %d of %d.", l.sayNews(n), l.progress.Dealt.Tries, maxTries)
}

func (l *look) sayHandedOver(n news) string {
	turns := maxReviews
	switch {
	case len(n.failed) > 0:
		turns = maxTries
	case n.conflict:
		turns = maxConflicts
	}
	const say = "%s %s has tried %d times in a row, so a person needs to take over. To have it try again, send !pulls on."
	return fmt.Sprintf(say, l.sayNews(n), l.agent.Handle, turns)
}

func (l *look) sayHidden() string {
	const say = "Pull request #%d needs attention. People from outside can read this thread, " +
		"and the repository is not public, so %s does not follow it here."
	return fmt.Sprintf(say, l.seen.pull.Number, l.agent.Handle)
}

func (l *look) sayChildHidden() string {
	const say = "Pull request #%d needs attention. People from outside can read this thread, " +
		"and the work on it began before they could, so %s does not follow it here."
	return fmt.Sprintf(say, l.seen.pull.Number, l.agent.Handle)
}

func (l *look) sayLostAccess(requester chat.Person) string {
	const say = "%s does not take that up, since %s, who asked for the pull request, has lost access."
	return fmt.Sprintf(say, l.agent.Handle, requester.Shown())
}

func (l *look) sayNoLogin(requester chat.Person) string {
	if !l.agent.PerPerson || requester.ID == chat.Platform.ID || requester.Bot {
		return l.agent.Handle + " does not take that up, since it has no login to pay with."
	}
	const say = "%s does not take that up, since %s, who asked for the pull request, has no login to pay with here."
	return fmt.Sprintf(say, l.agent.Handle, requester.Shown())
}

func (l *look) sayPlanPays() string {
	return l.agent.Handle + " does not take that up by itself, since a plan pays here and only its holder may direct it."
}

func (l *look) list(names []string) string {
	var shown []string
	for _, name := range names[:min(len(names), maxNamed)] {
		shown = append(shown, forgetext.Name(name, l.Masker))
	}
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-maxNamed)
	}
	return strings.Join(shown, ", ")
}

func authors(comments []forge.Comment) (names []string) {
	for _, c := range comments {
		if !slices.Contains(names, c.Author.Shown()) {
			names = append(names, c.Author.Shown())
		}
	}
	return names
}
