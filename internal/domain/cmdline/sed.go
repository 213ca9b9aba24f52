package cmdline

import (
	"regexp"
	"strings"
)

var (
	// sedFlag matches those of sed's options that take no further word, and sedScript those that give a script.
	sedFlag = regexp.MustCompile(`^(-[nrEsuz]+|-[nrEsuz]*i.*|--in-place(=.*)?|` +
		`--(debug|follow-symlinks|null-data|posix|quiet|regexp-extended|sandbox|separate|silent|unbuffered))$`)
	sedScript = regexp.MustCompile(`(?s)^(?:-[nrEsuz]*e|--expression(?:=|$))(.*)$`)
)

// sedMayRun reports whether sed's arguments could have it do more than edit its input. Its scripts can run a command
// and write any file.
func sedMayRun(arguments []word) bool {
	scripts, known := sedScripts(arguments)
	var lines []string
	for _, script := range scripts {
		known = known && script.form == literal
		lines = append(lines, script.text)
	}
	return !known || !sedOnlyEdits(strings.Join(lines, "\n"))
}

// sedScripts picks the scripts from sed's arguments. known is false for an option that is not listed here, such as -f.
func sedScripts(arguments []word) (scripts []word, known bool) {
	var operands []word
	for i := 0; i < len(arguments); i++ {
		w := arguments[i]
		given := sedScript.FindStringSubmatch(w.text)
		switch {
		case w.is("--"):
			operands = append(operands, arguments[i+1:]...)
			i = len(arguments)
		case given != nil && given[1] == "" && i+1 < len(arguments) && !strings.HasSuffix(w.text, "="):
			i++
			scripts = append(scripts, arguments[i])
		case given != nil:
			scripts = append(scripts, word{given[1], w.form})
		case w.form == pattern && anyOption.MatchString(w.text):
			return nil, false
		case w.text == "-" || !strings.HasPrefix(w.text, "-"):
			operands = append(operands, w)
		case !sedFlag.MatchString(w.text):
			return nil, false
		}
	}
	if len(scripts) == 0 && len(operands) > 0 {
		return operands[:1], true
	}
	return scripts, true
}

var (
	// sedPlain matches a part of a script that has no delimiter: a separator, a line's number, a command with no
	// argument, a label, a comment, or text to add.
	sedPlain = regexp.MustCompile(`^([\s;{}!,$~+\dIM=dDFgGhHlnNpPqQxz]|[:btT][ \t]*[\w.-]*(;|\n|$)|#.*|` +
		`[aic]([^\\\n]|\\(?s:.))*)`)
	// sedFlags matches the harmless flags of a substitution.
	sedFlags = regexp.MustCompile(`^[ \t\dgiImMp]*`)
	// sedClass matches a bracket expression, in which a delimiter ends nothing.
	sedClass = regexp.MustCompile(`^\[\^?\]?(\[:\w+:\]|[^]\[\n]|\[[^]:.=\[\n])*\[?\]`)
)

// sedOnlyEdits reports whether a script surely has none of the commands and flags e, r and w.
func sedOnlyEdits(script string) bool {
	for script != "" {
		var ok bool
		switch script[0] {
		case '/':
			script, ok = skipDelimited(script, expression)
		case '\\':
			script, ok = skipDelimited(script[1:], expression)
		case 'y':
			script, ok = skipDelimited(script[1:], plainText, plainText)
		case 's':
			script, ok = skipDelimited(script[1:], expression, plainText)
			script = script[len(sedFlags.FindString(script)):]
		default:
			plain := sedPlain.FindString(script)
			script, ok = script[len(plain):], plain != ""
		}
		if !ok {
			return false
		}
	}
	return true
}

// sedPart is what stands between two delimiters.
type sedPart int

const (
	plainText sedPart = iota
	expression
)

// skipDelimited takes text that begins with a delimiter, and returns what follows its parts.
func skipDelimited(text string, parts ...sedPart) (rest string, ok bool) {
	if text == "" || !strings.Contains("/|#,:@!%_;~+=", text[:1]) {
		return "", false
	}
	for at := 1; at < len(text) && text[at] != '\n'; at++ {
		switch {
		case text[at] == '\\':
			at++
		case text[at] == '[' && parts[0] == expression:
			class := sedClass.FindString(text[at:])
			if class == "" {
				return "", false
			}
			at += len(class) - 1
		case text[at] == text[0] && len(parts) == 1:
			return text[at+1:], true
		case text[at] == text[0]:
			parts = parts[1:]
		}
	}
	return "", false
}
