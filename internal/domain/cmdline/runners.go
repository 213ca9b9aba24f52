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
	"sudo": 0, "time": 0, "unbuffer": 0, "unshare": 0, "uvx": 0, "xargs": 0, "xvfb-run": 0, "bunx": 0, "pnpx": 0,
	"chroot": 1, "chrt": 1, "flock": 1, "setarch": 1, "taskset": 1, "timeout": 1,
}

// wrapsAfter holds the subcommands that make a program a wrapper.
var wrapsAfter = map[string][]string{
	"bun": {"x"}, "bundle": {"exec"}, "composer": {"exec"}, "conda": {"run"}, "npm": {"exec", "x"}, "pdm": {"run"},
	"pipenv": {"run"}, "pipx": {"run"}, "pnpm": {"dlx", "exec"}, "poetry": {"run"}, "uv": {"run"},
	"yarn": {"dlx", "exec"},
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
		if at > 0 && strings.ContainsAny(words[at].text, " \t\n;&|$`") {
			// Some wrappers give such a word to a shell.
			c.hide(at)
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
	if python.MatchString(program) {
		return moduleOf(words)
	}
	if program == "find" {
		for i, w := range words[:len(words)-1] {
			if w.is("-exec") || w.is("-execdir") || w.is("-ok") || w.is("-okdir") {
				starts = append(starts, i+1)
			}
		}
		return starts
	}
	first, before := wrapped(words)
	for i := first; 0 < i && i < len(words) && before >= 0; i++ {
		w := words[i]
		// With a slash before its equals sign, a word may be a variable or a program.
		name, _, assigns := strings.Cut(w.text, "=")
		if w.isOption() || w.form == literal && assigns && !strings.Contains(name, "/") {
			continue
		}
		starts = append(starts, i)
		if !assigns && !words[i-1].isOption() {
			before--
		}
	}
	return starts
}

// wrapped says where a wrapper's own arguments begin, and how many of them are neither options nor its command.
// first is 0 for any other program.
func wrapped(words []word) (first, before int) {
	program := words[0].program()
	for _, subcommand := range wrapsAfter[program] {
		if match, rest := findOperand(subcommand, words[1:]); match == Yes {
			return len(words) - len(rest), 0
		}
	}
	before, wraps := wrappers[program]
	onlyLooksUp := program == "command" && len(words) > 1 && (words[1].is("-v") || words[1].is("-V"))
	if !wraps || onlyLooksUp {
		return 0, 0
	}
	return 1, before
}

// moduleOf finds the module in `python -m pip install`, which begins a command as a program's name does.
func moduleOf(words []word) []int {
	for i := 1; i < len(words)-1 && words[i].isOption(); i++ {
		if words[i].is("-m") {
			return []int{i + 1}
		}
	}
	return nil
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
	case program == "sed", program == "gsed":
		return last, sedMayRun(words[1:])
	}
	for i := last; i > 0; i-- {
		if namesCode(words, i) {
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
