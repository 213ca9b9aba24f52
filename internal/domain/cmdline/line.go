// Package cmdline reads a shell's command line, to say which commands it would run.
//
// It errs in one direction for each use. A beginning covers only what is spelled out plainly, and it matches whatever
// could be that command. It reads the line alone, and never the files or the programs that the line names.
package cmdline

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// A line past one of these limits could run anything.
const (
	MaxLength   = 16 << 10
	maxCommands = 200
	// maxScripts counts the line itself and the scripts in it. maxInner counts what one command may start.
	maxScripts, maxInner = 20, 20
)

// Line is what a command line would run.
type Line struct {
	// Text is the line as it was given.
	Text string
	// Commands are its simple commands, wherever they stand. One that cannot be known has a single expanded word.
	Commands []Command
	// Plain is true if the line does nothing but run those commands: it expands no variable and no command's output,
	// writes no file, sets no variable and defines no function.
	Plain bool
}

// Command is a simple command.
type Command struct {
	words []word
	// inner holds the commands that this one may start, as env and xargs do.
	inner []Command
	// decisive counts the first words that say what will run. A shorter beginning does not cover the command.
	decisive int
	// Opaque is true if it runs code that Parse cannot read, as `bash build.sh` and `python -c` do.
	Opaque bool
}

// anything stands for commands that cannot be known.
var anything = Command{words: []word{{form: expanded}}}

// Unknown is a line that could run anything.
func Unknown() Line { return Line{Commands: []Command{anything}} }

// Parse reads a line as bash would.
func Parse(text string) Line {
	r := reader{line: Line{Text: text, Plain: true}, scripts: new(int)}
	r.read(text)
	if len(r.line.Commands) == 0 {
		r.doubt()
	}
	return r.line
}

type reader struct {
	line Line
	// scripts counts those that have been read, also by the readers of scripts within this one.
	scripts *int
}

func (r *reader) doubt() { r.line.Plain = false }

// giveUp notes that the line may run anything.
func (r *reader) giveUp() {
	r.doubt()
	r.line.Commands = append(r.line.Commands, anything)
}

// continuedComment ends in a backslash. The parser takes the next line for more of it, and bash runs that line.
var continuedComment = regexp.MustCompile(`#.*\\\n`)

func (r *reader) read(script string) {
	*r.scripts++
	if len(script) > MaxLength || *r.scripts > maxScripts {
		r.giveUp()
		return
	}
	if !utf8.ValidString(script) || strings.ContainsFunc(script, isControl) || continuedComment.MatchString(script) {
		r.giveUp()
	}
	// bash runs the statements that come before an error.
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(script)) {
		if err != nil {
			r.giveUp()
			return
		}
		syntax.Walk(statement, r.visit)
	}
}

// isControl is true for the characters that the parser and a shell may read differently.
func isControl(c rune) bool { return unicode.IsControl(c) && c != '\n' && c != '\t' }

func (r *reader) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case nil, *syntax.Word, *syntax.Lit, *syntax.DblQuoted, *syntax.Comment:
	case *syntax.Stmt, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.TimeClause:
	case *syntax.SglQuoted:
		if n.Dollar {
			r.doubt()
		}
	case *syntax.CallExpr:
		r.call(n)
	case *syntax.Redirect:
		if !onlyReads(n) {
			r.doubt()
		}
	case *syntax.Assign:
		r.assign(n)
	case *syntax.DeclClause:
		r.declare(n)
	default:
		r.doubt()
		if evaluatesText(n) {
			r.giveUp()
		}
	}
	return true
}

func (r *reader) call(n *syntax.CallExpr) {
	if len(n.Args) == 0 {
		return
	}
	if len(r.line.Commands) >= maxCommands {
		r.giveUp()
		return
	}
	var words []word
	for _, arg := range n.Args {
		words = append(words, wordOf(arg))
	}
	if slices.ContainsFunc(words, func(w word) bool { return w.form == expanded }) {
		r.doubt()
	}
	if script, ok := scriptOf(words); ok && systemShell.MatchString(words[0].text) && len(words) == 3 {
		// This is how Codex runs every command, so the script counts as the line itself.
		r.read(script)
		return
	}
	r.line.Commands = append(r.line.Commands, r.command(words))
}

// systemShell matches the shells whose scripts Parse can vouch for. The agent could have written a bash elsewhere.
var systemShell = regexp.MustCompile(`^(/bin/|/usr/bin/)?(bash|sh)$`)

// scriptOf gives the script of a command such as `bash -lc SCRIPT`.
func scriptOf(words []word) (script string, ok bool) {
	if len(words) < 3 || words[0].form != literal || words[2].form != literal {
		return "", false
	}
	return words[2].text, words[1].is("-c") || words[1].is("-lc")
}

// declare takes export, declare and their like, whose options can have a value evaluated.
func (r *reader) declare(n *syntax.DeclClause) {
	r.doubt()
	words := []word{{text: n.Variant.Value}}
	for _, arg := range n.Args {
		words = append(words, word{form: expanded})
		if arg.Name == nil {
			r.giveUp()
		}
	}
	r.line.Commands = append(r.line.Commands, Command{words: words})
}

// onlyReads reports whether a redirection reads a named file, joins two streams, or drops one.
// `&>` does not count, since sh reads it as the end of the command.
func onlyReads(n *syntax.Redirect) bool {
	target := wordOf(n.Word)
	if target.form != literal || n.N != nil && !isStream(n.N.Value) {
		return false
	}
	switch n.Op {
	case syntax.RdrIn:
		// bash opens a connection for /dev/tcp.
		return target.text == "/dev/null" || !strings.Contains(target.text, "/dev/")
	case syntax.RdrOut, syntax.AppOut:
		return target.text == "/dev/null"
	case syntax.DplOut:
		return isStream(target.text)
	default:
		return false
	}
}

func isStream(number string) bool { return number == "0" || number == "1" || number == "2" }

// evaluatesText reports whether a node has the shell run what a variable holds. Arithmetic does: `a[$(…)]` is a number.
func evaluatesText(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		return true
	case *syntax.ExtGlob:
		// The parser does not look inside.
		return true
	case *syntax.ArrayElem:
		return n.Index != nil
	case *syntax.ParamExp:
		return n.Excl || n.Index != nil || n.Slice != nil || n.Exp != nil && n.Exp.Op == syntax.OtherParamOps
	case *syntax.UnaryTest:
		return n.Op == syntax.TsVarSet || n.Op == syntax.TsRefVar
	case *syntax.BinaryTest:
		return strings.HasPrefix(n.Op.String(), "-")
	}
	return false
}
