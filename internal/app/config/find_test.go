package config_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"parley/internal/app/config"
	"parley/internal/domain/recipe"
)

const ownFile, devFile = ".parley.yaml", ".devcontainer/devcontainer.json"

// repository has each file's content by its path.
type repository map[string]string

func (r repository) read(path string) ([]byte, error) {
	if text, ok := r[path]; ok {
		return []byte(text), nil
	}
	return nil, fs.ErrNotExist
}

// find reads a repository that has one file, and is checked out in "app".
func find(t rapid.TB, path, text string) recipe.Found {
	found, err := config.FindRecipe(repository{path: text}.read, "app", false)
	if err != nil || found.File != path {
		t.Fatalf("got %+v, %v", found, err)
	}
	return found
}

// asSaved gives a text in the forms in which editors save it.
func asSaved(text string) []string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	return []string{text, "\uFEFF" + text, crlf, little, big, strings.TrimSpace(text), "\n\n" + text + "\n\n"}
}

func TestENV4ARepositorysFileHasTheOwnersFormHoweverItIsSaved(t *testing.T) {
	want := recipe.Found{Recipe: wholeRecipeIn("app", "${PWD}/app"), File: ownFile}
	for _, text := range append(asSaved(wholeRecipe), "# caf\xe9\n---\n"+wholeRecipe+"---\n") {
		if got := find(t, ownFile, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v", text, got)
		}
	}
	blanks := map[string][]string{ownFile: {"", "# later\n", "---\n", "{}"}, devFile: {"", "// later\n/* */", "{}\n"}}
	for path, texts := range blanks {
		for _, text := range texts {
			for _, saved := range asSaved(text) {
				if got := find(t, path, saved); !reflect.DeepEqual(got, recipe.Found{File: path}) {
					t.Errorf("%s with %q: got %+v", path, saved, got)
				}
			}
		}
	}
}

func TestENV4TheFirstFileThatExistsCounts(t *testing.T) {
	const rootFile = ".devcontainer.json"
	for _, c := range []struct {
		files   repository
		ownOnly bool
		want    string
	}{
		{repository{ownFile: "", devFile: "{}"}, false, ownFile},
		{repository{ownFile: "[", devFile: "{}"}, false, ownFile},
		{repository{devFile: "{}", rootFile: "{}"}, false, devFile},
		{repository{rootFile: "{}"}, false, rootFile},
		{repository{devFile: "{}", rootFile: "{}"}, true, ""},
		{repository{}, false, ""},
	} {
		if got, err := config.FindRecipe(c.files.read, ".", c.ownOnly); err != nil || got.File != c.want {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
	broken := func(string) ([]byte, error) { return nil, fs.ErrPermission }
	if _, err := config.FindRecipe(broken, ".", false); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("a file that cannot be read gave %v", err)
	}
}

func TestENV4ARepositoryLearnsNothingOfTheServer(t *testing.T) {
	t.Setenv("SERVERS_OWN", "hunter2")
	file := save(t, t.TempDir()+"/secret", "hunter2")
	for _, text := range []string{
		"image: ${SERVERS_OWN}", "packages: ${SERVERS_OWN}", "setup: ${SERVERS_OWN}", "env:\n  A: ${SERVERS_OWN}",
		"env: {A: {file: " + file + "}}", "services: {a: {run: x, timeout: '${SERVERS_OWN}'}}",
	} {
		if got := find(t, ownFile, text); strings.Contains(fmt.Sprint(got), "hunter2") {
			t.Errorf("%s: got %+v", text, got)
		}
	}
	got := find(t, devFile, `{"image": "${localEnv:SERVERS_OWN}", "containerEnv": {"A": "${env:SERVERS_OWN}"}}`)
	if !reflect.DeepEqual(got, recipe.Found{File: devFile, LeftOut: []string{"image", "containerEnv.A"}}) {
		t.Errorf("got %+v", got)
	}
}

func TestENV4AWrongFileNamesItsLineAndAsksForNothing(t *testing.T) {
	bomb := "env: &a0 {A: x}\n"
	for i := range 30 {
		bomb += fmt.Sprintf("k%d: &a%d [*a%d, *a%d, *a%d]\n", i, i+1, i, i, i)
	}
	for _, c := range []struct{ path, text, want string }{
		{ownFile, "setup: make\nnetwork: [public]", ":2: network: only the owner can set that"},
		{ownFile, "credentials: [{host: a.example, bearer: b}]", ":1: credentials: only the owner"},
		{ownFile, "<<: {secrets: {A: b}}", ":1: secrets: only the owner"},
		{ownFile, "mounts: [/]", ":1: mounts: only the owner"},
		{ownFile, "\nsetpu: make", `:2: setpu: there is no such key; did you mean "setup"?`},
		{ownFile, "env:\n  ANTHROPIC_BASE_URL: x", ":2: env.ANTHROPIC_BASE_URL: that variable cannot be set"},
		{ownFile, "env:\n  OPENAI_BASE_URL: x", ":2: env.OPENAI_BASE_URL: that variable cannot be set"},
		{ownFile, "setup: a\nsetup: b", ":2: setup: it is set on line 1 too"},
		{ownFile, "setup: a: b\nimage: x", ":1: mapping values are not allowed"},
		{ownFile, "image: x\nenv:\n\tA: b", ":3: found character that cannot start any token"},
		{ownFile, "image: x\nsetup: [\n  a]\nenv: *none\n\n", ":4: unknown anchor"},
		{ownFile, "image: x\nsetup: a\x01b\nenv: {}", ":2: control characters are not allowed"},
		{ownFile, "image: x\n\x00", ": line 2 is not UTF-8 text"},
		{ownFile, "image: x\n---\nimage: y", ":2: a second document"},
		{ownFile, "just words", `:1: write "key: value" lines`},
		{ownFile, "image: x\nenv: &a {<<: *a}", ":2: with its aliases written out, the file is over 64 KiB"},
		{ownFile, bomb, ":10: with its aliases written out"},
		{ownFile, strings.Repeat("#", config.MaxRecipeFile+1), ":1: the file is over 64 KiB"},
		{ownFile, "packages: [" + strings.Repeat("-a, ", 9) + "-b, -c, -d, -e, -f, -g]", "\nand 2 more"},
		{devFile, "{\n\"image\": \"a\"\n\"name\": \"b\"}", ":3: that is not JSON"},
		{devFile, "\n[]", ":2: give an object here"},
		{devFile, "{\n\"containerEnv\": [\"A\"]}", ":2: containerEnv: give an object here"},
		{devFile, "{\n\n\"image\": \"not an image\"}", `:3: image: "not an image" is not an image's name`},
		{devFile, "{\"postCreateCommand\": [\"a\",\n[]]}", ":2: postCreateCommand: give one value here"},
	} {
		got := find(t, c.path, c.text)
		if !strings.HasPrefix(got.Problem, c.path) || !strings.Contains(got.Problem, c.want) {
			t.Errorf("%.60q: got %q, want %q", c.text, got.Problem, c.want)
		}
		if !reflect.DeepEqual(got.Recipe, recipe.Recipe{}) {
			t.Errorf("%.60q: got %+v", c.text, got.Recipe)
		}
	}
}

func TestENV5ADevcontainerGivesItsImageAndVariablesAndNamesTheRest(t *testing.T) {
	const text = `// See https://containers.dev
{
	"name": "App", "customizations": {"vscode": {}}, "mounts": [],
	"image": "old", "image": "node:${localEnv:NODE:22}", /* the last counts */
	"features": {"ghcr.io/devcontainers/features/go:1": {}},
	"containerEnv": {
		"URL": "http://localhost/*x*/", "PORT": 80, "SOURCE": "${containerWorkspaceFolder}/src",
		"NAME": "${localWorkspaceFolderBasename}", "PATH": "/opt/bin", "CACHE": "${containerEnv:HOME}/cache",
		"TOKEN": "${localEnv:TOKEN}", "HOME": "/root", "OPENAI_API_KEY": "dummy",
	},
	"postStartCommand": "npm start",
	"initializeCommand": "touch /on-the-host",
} // the end
`
	want := recipe.Found{
		File:    devFile,
		LeftOut: []string{"features", "containerEnv.TOKEN", "containerEnv.HOME", "postStartCommand", "initializeCommand"},
	}
	want.Image = "node:22"
	want.Env = map[string]string{
		"URL": "http://localhost/*x*/", "PORT": "80", "SOURCE": "${PWD}/app/src", "NAME": "app",
		"PATH": "/opt/bin:${PATH}", "CACHE": "${HOME}/cache", "OPENAI_API_KEY": "dummy",
	}
	for _, saved := range asSaved(text) {
		if got := find(t, devFile, saved); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v", got)
		}
	}
}

// runSetup runs a devcontainer's commands in dir until one fails.
func runSetup(t rapid.TB, dir, text string) (output string, err error) {
	found := find(t, devFile, text)
	if found.Problem != "" {
		t.Fatalf("%s", found.Problem)
	}
	for _, script := range found.Setup {
		cmd := exec.Command("bash", "-ec", script.Text)
		cmd.Dir = dir
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "INSIDE=in side"}
		printed, err := cmd.CombinedOutput()
		output += string(printed)
		if err != nil {
			return output, err
		}
	}
	return output, nil
}

func TestENV5ADevcontainersCommandsRunInOrderInEachForm(t *testing.T) {
	dir := t.TempDir()
	got, err := runSetup(t, dir, `{
		"postCreateCommand": {"reader": "timeout 10 cat pipe", "writer": ["timeout", "10", "sh", "-c", "echo 3 >pipe"]},
		"updateContentCommand": ["echo", "2 '$INSIDE' ${containerEnv:INSIDE} ${containerEnv:NO:n'o} ${localEnv:INSIDE}."],
		"onCreateCommand": "mkfifo pipe && echo 1 ${INSIDE} '${containerWorkspaceFolder}'"
	}`)
	if want := "1 in side " + dir + "\n2 '$INSIDE' in side n'o .\n3\n"; err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
	got, err = runSetup(t, dir, `{"onCreateCommand": {"a": "exit 3", "b": "echo b"}, "postCreateCommand": "echo late"}`)
	if err == nil || got != "b\n" {
		t.Errorf("after a failure: got %q, %v", got, err)
	}
}

// awkward draws text with the characters that mean something to YAML, JSON or a shell.
var awkward = rapid.StringOfN(rapid.RuneFrom([]rune("a1 '\"\\\n\t$`{}[]#:;&*/-!é😀")), 1, 12, -1)

func TestENV5TheWordsOfACommandReachTheProgramAsWritten(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(awkward, 1, 4).Draw(t, "words")
		command, _ := json.Marshal(append([]string{"printf", "%s|"}, words...))
		got, err := runSetup(t, dir, `{"postCreateCommand": `+string(command)+`}`)
		if err != nil || got != strings.Join(words, "|")+"|" {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestENV4AnyTextInAFileIsReadBackAsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env := rapid.MapOfN(rapid.StringMatching(`V[A-Z_]{0,3}`), awkward, 1, 4).Draw(t, "env")
		asJSON, _ := json.MarshalIndent(env, "", " ")
		files := repository{ownFile: `"env": ` + string(asJSON), devFile: `{"containerEnv": ` + string(asJSON) + ",}"}
		for path, text := range files {
			saved := rapid.SampledFrom(asSaved(text)).Draw(t, "saved")
			if got := find(t, path, saved); !reflect.DeepEqual(got.Env, env) {
				t.Fatalf("got %+v", got)
			}
		}
	})
}

var namesItsLine = regexp.MustCompile(`^[\w./]+(:[1-9]\d*: |: line \d+ )`)

// checkAnyFile holds for whatever a repository has in its file.
func checkAnyFile(t rapid.TB, text string) {
	for _, path := range []string{ownFile, devFile} {
		got := find(t, path, text)
		empty := reflect.DeepEqual(got.Recipe, recipe.Recipe{})
		if got.Problem != "" && (!namesItsLine.MatchString(got.Problem) || len(got.Problem) > 2100 || !empty) {
			t.Fatalf("got %+v", got)
		}
		isOption := func(name string) bool { return name[0] == '-' }
		_, hasHome := got.Env["HOME"]
		if slices.ContainsFunc(got.Packages, isOption) || hasHome || strings.ContainsRune(fmt.Sprint(got.Recipe), 0) {
			t.Fatalf("got %+v", got)
		}
		for _, s := range got.Services {
			if strings.ContainsAny(s.Name, "/. ") || s.Run == "" || s.Timeout <= 0 {
				t.Fatalf("got %+v", s)
			}
		}
	}
}

const wholeDevcontainer = `{"image": "node:22", // a comment
"containerEnv": {"A": "${localEnv:A:b}"},
"postCreateCommand": {"a": ["b", "${containerEnv:C}"], "d": "e"},}`

func TestENV4ADamagedFileIsUsableOrNamesItsLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{wholeRecipe, wholeDevcontainer}).Draw(t, "file")
		start := rapid.IntRange(0, len(text)).Draw(t, "start")
		end := rapid.IntRange(start, len(text)).Draw(t, "end")
		checkAnyFile(t, text[:start]+awkward.Draw(t, "damage")+text[end:])
	})
}

func FuzzENV4ARepositorysFileIsUsableOrNamesItsLine(f *testing.F) {
	f.Add(wholeRecipe)
	f.Add(wholeDevcontainer)
	f.Add("services: &a {db: {<<: *a, run: &b [*b]}}")
	f.Add(strings.Repeat("[", config.MaxRecipeFile))
	f.Add(strings.Repeat("[", 30000) + strings.Repeat("]", 30000))
	f.Fuzz(func(t *testing.T, text string) { checkAnyFile(t, text) })
}
