package cmdline_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"parley/internal/domain/cmdline"
)

// bash runs lines in a real shell. The only programs on its PATH are good and bad, which say that they ran, and env
// and bash themselves. No piece of a line has a slash, so it stays in its folder.
type bash struct{ program, bin, work string }

func newBash(t *testing.T) bash {
	b := bash{bin: t.TempDir(), work: t.TempDir()}
	for _, name := range []string{"env", "bash"} {
		program, err := exec.LookPath(name)
		if err != nil {
			t.Skip(err)
		}
		if err := os.Symlink(program, filepath.Join(b.bin, name)); err != nil {
			t.Fatal(err)
		}
		b.program = program
	}
	for _, name := range []string{"good", "bad"} {
		script := "#!/bin/sh\necho \"" + name + " $1\" >>" + b.bin + "/ran\n"
		if err := os.WriteFile(filepath.Join(b.bin, name), []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return b
}

// run gives each program that ran with its first argument, and reports whether the line left a file.
func (b bash) run(t *rapid.T, text string) (ran string, wrote bool) {
	command := exec.Command(b.program, "-c", text)
	command.Dir = b.work
	command.Env = []string{"PATH=" + b.bin, "V=bad"}
	// It returns once what ran in the background has ended too. Many lines fail.
	_, _ = command.CombinedOutput()
	log, _ := os.ReadFile(filepath.Join(b.bin, "ran"))
	left, _ := filepath.Glob(filepath.Join(b.work, "*"))
	for _, name := range append(left, filepath.Join(b.bin, "ran")) {
		if err := os.RemoveAll(name); err != nil {
			t.Fatal(err)
		}
	}
	return string(log), len(left) > 0
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// noise is what parsers disagree on.
var noise = []string{
	" ", " ", " ", "\t", "\n", "\r", ";", "&", "&&", "|", "||", "#", "'", `"`, `\`, "\\\n", `\\`, "`", "$", "$(", "(", ")",
	"{", "}", ",", "=", "!", "*", "''", `""`, "$'", "$V", "${V}", ">", "2>&1", "<<E\n", "\nE\n", "bad", " bad ", "ok", "x",
}

// lines makes a line that runs a command, and then mangles it.
func lines(commands ...string) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		text := rapid.SampledFrom(commands).Draw(t, "command")
		for range rapid.IntRange(0, 4).Draw(t, "steps") {
			piece := strings.Join(rapid.SliceOfN(rapid.SampledFrom(noise), 1, 3).Draw(t, "noise"), "")
			at := rapid.IntRange(0, len(text)).Draw(t, "at")
			text = rapid.SampledFrom([]string{
				text[:at] + piece + text[at:], text + piece, text + " " + piece + " bad", text + " " + quoted(piece),
				"good ok; " + text, "(" + text + ")", "bash -c " + quoted(text), "env X=1 " + text, "eval " + quoted(text),
				"good ok $(" + text + ")", "good ok " + piece + text,
			}).Draw(t, "step")
		}
		return text
	})
}

// rounds multiplies rapid's checks. Only the lines that the parser vouches for are run.
const rounds = 10

func TestGRANT2BashRunsNothingElseInALineThatIsCovered(t *testing.T) {
	b, tried := newBash(t), 0
	rapid.Check(t, func(t *rapid.T) {
		for range rounds {
			text := lines("good ok", `"good" o\k x`, "good ok | good 'ok'").Draw(t, "line")
			if !covered(text, cmdline.Beginning{"good", "ok"}) {
				continue
			}
			tried++
			if ran, wrote := b.run(t, text); wrote || strings.ReplaceAll(ran, "good ok\n", "") != "" {
				t.Fatalf("%q ran %q, and wrote a file: %t", text, ran, wrote)
			}
		}
	})
	if tried < 100 {
		t.Errorf("only %d lines were covered", tried)
	}
}

func TestGRANT3BashNeverRunsADeniedCommandInALineThatPasses(t *testing.T) {
	b, tried := newBash(t), 0
	rapid.Check(t, func(t *rapid.T) {
		for range rounds {
			text := lines("bad", "good bad", "good 'x; bad'", "good # bad").Draw(t, "line")
			if match(text, cmdline.Beginning{"bad"}) != cmdline.No {
				continue
			}
			tried++
			if ran, _ := b.run(t, text); strings.HasPrefix(ran, "bad ") || strings.Contains(ran, "\nbad ") {
				t.Fatalf("%q ran %q", text, ran)
			}
		}
	})
	if tried < 100 {
		t.Errorf("only %d lines passed", tried)
	}
}
