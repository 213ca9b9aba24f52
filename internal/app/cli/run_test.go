package cli

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"
)

func TestCLIENT4APipeIsTakenUnlessItStaysSilent(t *testing.T) {
	const taken = "review\n\n```\nfirst, second\n```"
	for name, c := range map[string]struct {
		mode            stdinMode
		before, between time.Duration
		want, says      string
	}{
		"at once":       {stdinAuto, 0, 0, taken, ""},
		"slow to begin": {stdinAuto, 2 * time.Second, 0, taken, ""},
		"slow to end":   {stdinAuto, 0, time.Hour, taken, "Waiting for the end"},
		"silent":        {stdinAuto, time.Hour, 0, "review", "Nothing came on stdin in 3s"},
		"waited for":    {stdinWait, time.Hour, 0, taken, ""},
		"ignored":       {stdinIgnore, 0, 0, "review", ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			stdin, w := io.Pipe()
			go func() {
				time.Sleep(c.before)
				fmt.Fprint(w, "first, ")
				time.Sleep(c.between)
				fmt.Fprint(w, "second\n")
				w.Close()
			}()
			var said strings.Builder
			cmd := &cobra.Command{}
			cmd.SetContext(t.Context())
			cmd.SetIn(stdin)
			cmd.SetErr(&said)
			got, idle, err := (&runOptions{stdin: c.mode}).text(cmd, "review")
			if got != c.want || err != nil || !strings.Contains(said.String(), c.says) || c.says == "" && said.Len() > 0 {
				t.Errorf("%s: got %q, %v, and it said %q", name, got, err, &said)
			}
			time.Sleep(2 * time.Hour)
			if late := idle != nil && idle.hasBegun(); late != (name == "silent") {
				t.Errorf("%s: whether input came late is %v", name, late)
			}
			stdin.Close()
		})
	}
}

func TestCLIENT4NothingThatIsPipedClosesItsBlock(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		input := "a" + pieced(random, "`", "```", "\n", " ", "b")
		fence, rest, _ := strings.Cut(strings.TrimPrefix(withPiped("words", input), "words\n\n"), "\n")
		if strings.Contains(input, fence) || rest != strings.TrimSuffix(input, "\n")+"\n"+fence {
			t.Fatalf("%q became %q", input, withPiped("words", input))
		}
	}
}

func pieced(random *rand.Rand, pieces ...string) string {
	var text strings.Builder
	for range random.IntN(8) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestCLIENT5ASavedFileIsNewAndInItsFolder(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "saved")
	if err := os.MkdirAll(filepath.Join(dir, "a"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("../outside", filepath.Join(dir, "a.txt")); err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(3, 4))
	names := []string{"a", "a.txt", "a.txt"}
	for range 500 {
		names = append(names, pieced(random, "..", ".", "/", `\`, "a", ".txt", "C:", "\x00", "\xff", " ", "outside"))
	}
	saved := map[string]string{}
	for i, name := range names {
		path, err := saveNew(dir, name, []byte(fmt.Sprint(i)))
		if err != nil || filepath.Dir(path) != dir || saved[path] != "" {
			t.Fatalf("%q went to %q: %v", name, path, err)
		}
		saved[path] = fmt.Sprint(i)
	}
	for path, want := range saved {
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("%s has %q, want %q", path, got, want)
		}
	}
	if all, _ := os.ReadDir(top); len(all) != 1 || saved[filepath.Join(dir, "a (3).txt")] != "2" {
		t.Errorf("beside the folder are %v, or the third a.txt has another name", all)
	}
}

func TestCLIENT5ANameSuitsEverySystem(t *testing.T) {
	for name, want := range map[string]string{
		"отчёт 報告.pdf": "отчёт 報告.pdf", "console.log": "console.log", ".envrc": "_.envrc", "NUL.txt": "_NUL.txt",
		"com1": "_com1", "a.txt:hidden": "a.txt_hidden", "a. ": "a", "..": "_", "-rf": "_-rf", "a\u202egpj.exe": "a_gpj.exe",
	} {
		if got := portableName(name); got != want {
			t.Errorf("%q became %q, want %q", name, got, want)
		}
	}
}

func TestCLIENT1AServerCommandSaysThatItNeedsLinux(t *testing.T) {
	root := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(NoServer.Commands(nil)...)
	root.SetArgs([]string{"runtimes", "install", "--dir", "x"})
	if err := root.Execute(); fmt.Sprint(err) != "`parley runtimes` needs Linux; run it on the server's machine" {
		t.Errorf("got %v", err)
	}
}
