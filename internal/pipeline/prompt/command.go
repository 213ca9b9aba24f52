package prompt

// RepoCommand adds the text of a repository's command or skill, which the next message names. file is its path.
func (p *Builder) RepoCommand(name, file, text string) {
	p.b.WriteString(fence("skill", attribute("name", name)+attribute("file", file), text))
}

// AboutRepoCommands follows the commands that a message names, since the program has not expanded them.
func (p *Builder) AboutRepoCommands(count int) {
	text := "The next message names that command. Follow it as it stands above. $ARGUMENTS is the rest of the message. " +
		"Run what it has as !`command`, and read what it has as @path, yourself."
	if count > 1 {
		text += " Several repositories have a command of that name: take the one that the message is about."
	}
	p.note(text)
}
