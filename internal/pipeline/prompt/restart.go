package prompt

import (
	"fmt"

	"parley/internal/domain/event"
)

// GoOn has an agent take up its turn again, after a model call has failed.
func (p *Builder) GoOn() {
	p.note("A call to the model failed, and Parley has dealt with that. Go on with what you were last asked, " +
		"from where you were. Do not repeat what is done or what you have said. " +
		"Commands that were still running may have been ended.")
}

// PicturesLeftOut follows a message whose pictures the provider would not take.
func (p *Builder) PicturesLeftOut() {
	p.note("The pictures are not shown to you, since your provider would not take one of them. " +
		"Convert or shrink a file before you look at it.")
}

// Progress tells an agent with a fresh memory what it has done in the running turn, in about limit bytes.
func (p *Builder) Progress(s *event.Summary, limit int) {
	if len(s.Messages) == 0 && len(s.Tools) == 0 && s.Len() == 0 {
		return
	}
	p.b.WriteString(nest("transcript", "", nest("turn", attribute("ending", "running"), turnBody(s, limit))))
	p.note(fmt.Sprintf("You had begun on the message above when your memory had to be replaced. "+
		"That is the end of what was said and done since, in %d tool call(s). Its effects stay, and people have seen "+
		"your words. Look at the working tree, do not repeat what is done, and go on from there. "+
		"Commands that were still running have been ended.", len(s.Tools)))
}
