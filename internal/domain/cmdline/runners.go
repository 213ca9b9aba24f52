package cmdline

import (
	"regexp"
	"slices"
	"strings"
)

// wrappers run the command that follows their options and so many other arguments.
var wrappers = map[string]int{
	"builtin": 0, "busybox": 0, "command": 0, "doas": 0, "env": 0, "exec": 0, "fakeroot": 0, "ionice": 0, "ltrace": 0,
	"nice": 0, "nohup": 0, "npx": 0, "nsenter": 0, "prlimit": 0, "setpriv": 0, "setsid": 0, "stdbuf": 0, "strace": 0,
	"sudo": 0, "time": 0, "unbuffer": 0, "unshare": 0, "uvx": 0, "xargs": 0, "xvfb-run": 0,
	"chroot": 1, "chrt": 1, "flock": 1, "setarch": 1, "taskset": 1, "timeout": 1,
}

var (
	shells = strings.Fields("ash bash csh dash fish ksh mksh rbash sh tcsh zsh")
	// evaluators take a script as their arguments, or change what a name runs.
	evaluators = strings.Fields(". alias at batch bind compgen complete enable eval fc hash mapfile parallel readarray " +
		"runuser screen script sg source ssh su tmux trap watch")
	// declarers are reached here only behind a wrapper or in quotes. Their arguments can be evaluated.
	declarers = strings.Fields("declare export let local readonly typeset")

	interpreter = regexp.MustCompile(`^(python|pypy|node|nodejs|deno|perl|ruby|php|lua|tclsh|Rscript)[\d.]*$`)
	// inlineCode matches an interpreter's option that takes the program itself.
	inlineCode = regexp.MustCompile(`^(-[A-Za-z0-9]*[ceEpr].*|--eval.*|--print.*|eval|-|/dev/.*|/proc/.*)$`)
	awk        = regexp.MustCompile(`^[gmn]?awk$`)

	// runsValue matches the options by which common tools run a program that their caller names.
	runsValue = regexp.MustCompile(`^--?(exec|toolexec|vettool|eval|upload-pack|receive-pack|open-files-in-pager|pre|` +
		`hostname-bin|script-shell|node-options|to-command|checkpoint-action|(use-)?compress-program|config-env)(=|$)`)
	// takesScript matches a wrapper's option that takes a script, or by which any word can be replaced.
	takesScript = map[string]*regexp.Regexp{
		"env":   regexp.MustCompile(`^(-\w*S|--s)`),
		"flock": regexp.MustCompile(`^(-\w*c|--com)`),
		"npx":   regexp.MustCompile(`^(-c|--call)`),
		"sudo":  regexp.MustCompile(`^(-\w*[is]|--shell|--login)`),
		"xargs": regexp.MustCompile(`^(-\w*[Ii]|--r)`),
	}
)

// command works out what else a simple command may run.
func (r *reader) command(words []word) Command {
	c := Command{words: words}
	// starts marks each word at which a command may begin.
	starts := map[int]bool{0: true}
	for at := 0; at < len(words); at++ {
		if !starts[at] {
			continue
		}
		if len(c.inner) >= maxInner {
			c.hide(len(words) - 1)
			break
		}
		if at > 0 {
			c.inner = append(c.inner, Command{words: words[at:]})
			c.decisive = max(c.decisive, at+1)
		}
		if words[at].program() == "xargs" {
			// It adds words of its own to what it runs.
			words = append(slices.Clip(words), word{form: expanded})
		}
		for _, next := range commandStarts(words[at:]) {
			starts[at+next] = true
		}
		if where, hides := hidesCode(words[at:]); hides {
			c.hide(at + where)
			c.inner = append(c.inner, r.scripted(words[at:])...)
		}
	}
	return c
}

// hide notes that the command runs unknown code, on account of one of its words.
func (c *Command) hide(at int) {
	c.Opaque = true
	// A program's name alone never says what it is to run.
	c.decisive = max(c.decisive, min(at+1, len(c.words)), 2)
}

// commandStarts lists the words at which a wrapper's command may begin. Which options take a value is not known, so
// the word after an option may be either.
func commandStarts(words []word) (starts []int) {
	program := words[0].program()
	if program == "find" {
		for i, w := range words[:len(words)-1] {
			if w.is("-exec") || w.is("-execdir") || w.is("-ok") || w.is("-okdir") {
				starts = append(starts, i+1)
			}
		}
		return starts
	}
	before, wraps := wrappers[program]
	onlyLooksUp := program == "command" && len(words) > 1 && (words[1].is("-v") || words[1].is("-V"))
	if !wraps || onlyLooksUp {
		return nil
	}
	for i := 1; i < len(words) && before >= 0; i++ {
		w := words[i]
		if w.isOption() || w.form == literal && strings.Contains(w.text, "=") && !strings.HasPrefix(w.text, "/") {
			continue
		}
		starts = append(starts, i)
		if !words[i-1].isOption() {
			before--
		}
	}
	return starts
}

// hidesCode reports whether a command runs code that is not among its words, and at which word that is settled.
func hidesCode(words []word) (at int, hides bool) {
	program, last := words[0].program(), len(words)-1
	if last == 1 && (words[1].is("--version") || words[1].is("--help")) {
		return 0, false
	}
	switch {
	case slices.Contains(shells, program) && last > 0 && !words[1].isOption():
		return 1, true
	case slices.Contains(shells, program), slices.Contains(evaluators, program), slices.Contains(declarers, program):
		return last, true
	case interpreter.MatchString(program):
		return inlineProgram(words)
	}
	for i := last; i > 0; i-- {
		if namesCode(program, words[i], i) {
			return i, true
		}
	}
	return 0, false
}

// inlineProgram is hidesCode for an interpreter. One that is given a file or a module is like any other program.
func inlineProgram(words []word) (at int, hides bool) {
	for i := 1; i < len(words); i++ {
		w := words[i]
		switch {
		case w.form != literal || inlineCode.MatchString(w.text):
			return len(words) - 1, true
		case words[i-1].is("-m"), !w.isOption() && !words[i-1].isOption(), !w.isOption() && i == len(words)-1:
			return 0, false
		}
	}
	// It reads its program from its input.
	return len(words) - 1, true
}

// namesCode reports whether a program's argument can have it run something.
func namesCode(program string, w word, position int) bool {
	switch {
	case program == "find":
		return w.form != literal
	case program == "printf":
		return position == 1 && (w.form != literal || strings.HasPrefix(w.text, "-v"))
	case program == "test", program == "[":
		// A variable's name may have a subscript, which is evaluated.
		return w.form == pattern || w.is("-v")
	case program == "read", program == "unset", program == "wait":
		return w.form != literal || strings.Contains(w.text, "[")
	case awk.MatchString(program):
		return w.form == expanded || strings.Contains(w.text, "system") || strings.Contains(w.text, "|")
	case program == "git" && strings.HasPrefix(strings.ToLower(w.text), "alias."):
		return true
	case program == "make" && (strings.Contains(w.text, "$") || strings.Contains(w.text, "!=")):
		return true
	case takesScript[program] != nil:
		name, _, assigns := strings.Cut(w.text, "=")
		return takesScript[program].MatchString(w.text) || assigns && evaluated.MatchString(name)
	}
	return runsValue.MatchString(w.text)
}

// scripted gives the commands of a script that is handed to a shell or to eval, as far as they can be read. The command
// is opaque all the same.
func (r *reader) scripted(words []word) []Command {
	switch program := words[0].program(); {
	case program == "eval", program == "watch":
		var texts []string
		for _, w := range words[1:] {
			texts = append(texts, w.text)
		}
		return r.within(strings.Join(texts, " "))
	case program == "trap" && len(words) > 1:
		return r.within(words[1].text)
	case slices.Contains(shells, program), program == "env", program == "flock", program == "su":
		i := slices.IndexFunc(words, func(w word) bool { return beforeScript.MatchString(w.text) })
		if 0 < i && i < len(words)-1 {
			return r.within(words[i+1].text)
		}
	}
	return nil
}

var beforeScript = regexp.MustCompile(`^-[a-z]*[cS][a-z]*$`)

// within lists every command of a script, with those that they may start.
func (r *reader) within(script string) (all []Command) {
	nested := reader{scripts: r.scripts}
	nested.read(script)
	for _, c := range nested.line.Commands {
		all = append(all, Command{words: c.words})
		all = append(all, c.inner...)
	}
	return all
}
