package cmdline_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"parley/internal/domain/cmdline"
	"parley/test/markdowntest"
)

func TestMain(m *testing.M) {
	markdowntest.Seed()
	os.Exit(m.Run())
}

// covered reports whether a rule that allows these beginnings lets a line run.
func covered(text string, allowed ...cmdline.Beginning) bool {
	line := cmdline.Parse(text)
	uncovered := func(c cmdline.Command) bool {
		return !slices.ContainsFunc(allowed, func(b cmdline.Beginning) bool { return b.Covers(c) })
	}
	return line.Plain && !slices.ContainsFunc(line.Commands, uncovered)
}

// match says whether a rule that denies a beginning stops a line.
func match(text string, denied cmdline.Beginning) (m cmdline.Match) {
	for _, c := range cmdline.Parse(text).Commands {
		m = max(m, denied.Match(c))
		if c.Opaque {
			m = max(m, cmdline.Maybe)
		}
	}
	return m
}

func TestGRANT2ABeginningCoversOnlyWhatIsSpelledOut(t *testing.T) {
	allowed := []cmdline.Beginning{
		{"git", "status"}, {"git", "fetch"}, {"ls"}, {"find"}, {"env"}, {"printf"}, {"test"}, {"python3"},
		{"timeout", "5", "make"}, {"bash", "ci.sh"},
	}
	for _, text := range []string{
		"git status", "git status --short", `"git" 'sta'tu\s`, "  git   status # ; curl x", "git \\\n status",
		"git status && ls | ls; (ls) || { ls; }", "ls\nls", "ls &", "! ls", "time ls", "ls *.go ~/a {b,c}",
		"git status 2>&1 >/dev/null </dev/null", "ls <list", `ls '$(curl x)' "a; b" \; 日本語`, "ls HEAD~1 @{u}",
		"/bin/bash -c 'git status'", `/bin/bash -lc "ls 'a b'; ls"`, "sh -c ls", "find . -name '*.go'", "env",
		"printf %s a", "python3 tool.py -c x", "timeout 5 make test", "bash ci.sh quick",
	} {
		if !covered(text, allowed...) {
			t.Errorf("%q is not covered", text)
		}
	}
	for _, text := range []string{
		"", "# ls", "git", "git statusx", "git stat", "git -C x status", "./git status", "/tmp/git status", "GIT status",
		"git status; curl x", "git status && curl x", "git status | curl x", "git status & curl x", "git status\ncurl x",
		"(curl x)", "git status $(curl x)", "git status `curl x`", "git status <(curl x)", `git status "$(ls)"`,
		"git status $X", "ls ${X:=1}", "ls $((1))", `ls $'\x3b'`, "git stat?s", "git {status,push}", "ls @(a|$(curl x))",
		"git status > f", "git status >> f", "ls >| f", "ls <> f", "ls &> f", "ls >& f", "ls &>/dev/null curl x",
		"ls </dev/tcp/example.com/80", "ls {fd}>/dev/null", "ls <<E\nx\nE", "ls >$F",
		"PATH=. git status", "X=1; ls", "export PATH=.; ls", "ls() { curl x; }; ls", "for PATH in .; do ls; done",
		"if ls; then ls; fi", "[[ -v x ]]", "coproc ls", "ls 'open", "ls; )", "ls\rcurl x", "ls\x00", "ls \xff",
		"ls # a \\\ncurl x", "ls " + strings.Repeat("a", cmdline.MaxLength), strings.Repeat("ls;", 300),
		"bash -c 'ls; curl x'", "./bash -c ls", "/tmp/bash -c ls", "zsh -c ls", `bash -c "$X"`, "bash -c ls > f",
		"bash --rcfile x -c ls", "BASH_ENV=x bash -c ls", "bash other.sh", "env curl x", "env -S 'curl x'",
		`find . -exec curl x \;`, "find *", "git fetch --upload-pack=./x .", "printf -v PATH .",
		`test -v 'a[$(curl x)]'`, "test *", "python3 -c 'import os'", "ls | python3", "timeout 5 curl x",
	} {
		if covered(text, allowed...) {
			t.Errorf("%.80q is covered", text)
		}
	}
}

func TestGRANT2ABeginningDoesNotCoverWhatItsArgumentsRun(t *testing.T) {
	for beginning, lines := range map[string]map[bool][]string{
		"git": {
			true: {
				"git add src/{a,b}", "git -c user.name=a -c core.pager=cat commit -m a.b=c", "git switch -c a",
				"git clone --depth 1 x", "git fetch --update-shallow", "git diff --ext-diff -- a", "git grep -c a=b",
				"git bisect good", "git submodule update --init", "git -C dir rebase main", "git cherry-pick -x a",
			},
			false: {
				"git fetch {--upload-pack=./x,.}", "git fetch --upload-pac{k,k}=./x .", "git fetch {,}--upload-pack=./x .",
				"git fetch --upl=./x .", "git push --rece ./x .", "git clone -u ./x a", "git clone -c core.fsmonitor=x a",
				"git -c core.fsmonitor=./x status", "git -C a -c 'core.pager=x a=true' log", "git {clone,} -u ./x a",
				"git grep -iO./x a", "git rebase -x ./x main", "git bisect run ./x", "git submodule -q foreach ./x",
				"git log --output=.git/config", "GIT_SSH_COMMAND=./x git fetch", "GIT_PAGER=git git log",
			},
		},
		"sed": {
			true: {
				"sed -n 1,20p *.go", "sed -i -E 's/e(x)/[e]/g; /^$/d' f", "sed -ne '/a/,/e/{p;q}' -e '$a the end' f",
				"sed 's|[^|]*e$||I' f", "sed ':a;N;$!ba;y/e/w/' -- -e", "sed --expression=s/a/e/ e",
			},
			false: {
				"sed '1e ./x' f", "sed s/a/x/e f", "sed 's/a/x/ g e' f", "sed -n 'w out' f", "sed s/a/b/wout f", "sed f -ee",
				"sed -e p -e e f", "sed --expr=e f", "sed -f x f", "sed 's/[/]/g;/e' f", "sed -- e -ep", "sed * f",
				"sed p {-ee,f}", "sed 'a x\ne' f",
			},
		},
		"go test":   {true: {"go test ./{a,b}"}, false: {"go test -{exec,exec}=./x"}},
		"grep":      {true: {"grep --include=*.{go,md} a *"}},
		"rg":        {false: {"rg {--pre,./x} a"}},
		"awk":       {true: {"awk '{print $1, $2}' *.txt"}, false: {`awk 'BEGIN{sys't{e,e}'m("x")}'`}},
		"tar":       {true: {"tar -czf a b"}, false: {"tar -I ./x -cf a b", "tar -xf a --to-c=./x"}},
		"npm test":  {true: {"npm test -- --coverage"}, false: {"npm test --script-sh=./x"}},
		"make test": {true: {"make test -j4 --jobs=4"}, false: {"make test SHELL=./x", "make test -f -", "make test -E x"}},
		"uv":        {true: {"uv sync"}, false: {"uv run curl", "uv -q run --with a curl"}},
		"npm":       {true: {"npm install x"}, false: {"npm x curl"}},
		"python3":   {false: {"python3 -m pip install x"}},

		"uv run pytest":     {true: {"uv run pytest -q"}},
		"python3 -m pytest": {true: {"python3 -m pytest -q"}},
	} {
		for want, texts := range lines {
			for _, text := range texts {
				if covered(text, strings.Fields(beginning)) != want {
					t.Errorf("that %s covers %q should be %t", beginning, text, want)
				}
			}
		}
	}
}

func TestGRANT3ADeniedCommandIsFoundHoweverItIsSpelled(t *testing.T) {
	const no, maybe, yes = cmdline.No, cmdline.Maybe, cmdline.Yes
	for denied, lines := range map[string]map[cmdline.Match][]string{
		"curl": {
			yes: {
				"curl x", `c"ur"l`, `\curl`, "$'curl' x", "cu\\\nrl", "/usr/bin/curl", "./curl", "ls; curl", "ls | (curl)",
				"echo $(curl)", "echo \"`curl`\"", "cat <(curl)", "cat <<E\n$(curl)\nE", "X=$(curl)", "X=1 curl",
				"echo ${X:-$(curl)}", "f() { curl; }", "if ls; then curl; fi", "env curl", "env -i A=1 -u B /bin/curl",
				"sudo -u root nice -n 5 timeout -s KILL 5 curl", "command curl", "exec curl", "ls | xargs -n1 curl",
				`find . -exec curl {} \;`, "bash -c curl", "/bin/bash -lc 'sh -c \"env curl\"'", "bash -euc 'ls; curl' x",
				"zsh -c curl", "env bash -c curl", "eval curl x", "trap curl EXIT", "env -S 'curl x'", "curl\n)",
				"time curl", "coproc curl", "uv run curl", "bundle exec curl", "pnpm -r exec curl", "env /a=b curl",
				"GIT_SSH_COMMAND=curl git fetch", "export GIT_EDITOR='env curl x'", "CC=/usr/bin/curl make",
			},
			maybe: {
				"$X", "c${X}url", `$'\x63url'`, "/usr/bin/cur?", "{curl,x}", "$(echo curl)", "env $X", "ls | xargs env",
				"echo curl | sh", "bash x.sh", `bash -c "$X"`, "source x", `eval "$X"`, "alias a=curl", "hash -p x ls",
				"python3 -c 'x'", "node -e x", "perl -ne x", "python3 - <<E\nx\nE", `awk 'BEGIN{system("x")}'`,
				"xargs -I X X", "echo $((X))", "echo ${X@P}", "[[ X -eq 1 ]]", "declare -i X", "PS4=x; set -x",
				"ls 'open", "ls\r", "ls " + strings.Repeat("a", cmdline.MaxLength), "git -c alias.a=!curl a",
				"git -c core.fsmonitor=curl status", "git bisect run curl", "bundle exec 'ls; curl'", "make CC=curl",
				"sed '1e curl' f", `sed "$X" f`, "env GIT_SSH_COMMAND=curl git fetch", "PAGER=$X git log", "EDITOR=sh git commit",
				"PAGER=cu; PAGER+=rl", "LD_PRELOAD=./x ls", "GOFLAGS='-a -toolexec=curl' go build", "MAKEFLAGS=CC=curl make",
			},
			no: {
				"ls", "echo curl", "grep curl f", "curlie", "echo '$(curl)'", "cat <<'E'\n$(curl)\nE", "ls # curl",
				"echo $HOME > f", "X=1 make", "export X=1", "env X=1 grep curl f", "timeout 5 grep curl f",
				"command -v curl", "python3 tool.py", "python3 -m pytest -c x", "node --version", `[ -f "$X" ]`,
				"for f in *.go; do wc $f; done", "awk '{print $1}' f", `sed -i s/curl/wget/ "$f"`, "CC=clang make",
				"GIT_EDITOR=true git rebase --continue", "env PAGER=cat git log", "GOFLAGS=-mod=mod go test", "MAKEFLAGS=-j4 make",
			},
		},
		"git push": {
			yes:   {"git push", "git -C dir push origin", "git --no-pager -c a=b push", `git "push"`},
			maybe: {"git $X", "git pu{sh,}", "git stash push", "ls | xargs git"},
			no:    {"git", "git status", "git pushed", `git commit -m "$X"`, "git commit -m 'push it'"},
		},
		"git push --force": {
			yes:   {"git push --force", "git push origin main --force"},
			maybe: {"git push $X", "git push --forc"},
			no:    {"git push origin", "git push --force-with-lease", "git add --force"},
		},
		"pip install": {
			yes: {"python3 -m pip install x", "python -I -m pip install x", "poetry run pip install x"},
			no:  {"python3 -m pip list", "python3 tool.py -m pip install"},
		},
		"rm -rf": {yes: {"rm -rf a", "rm -fr a", "rm -r a -vf"}, maybe: {"rm *"}, no: {"rm a", "rm -f a"}},
	} {
		for want, texts := range lines {
			for _, text := range texts {
				if got := match(text, strings.Fields(denied)); got != want {
					t.Errorf("%s in %.80q: got %d, want %d", denied, text, got, want)
				}
			}
		}
	}
}

func TestGRANT5TheOfferedBeginningSaysWhatIsDone(t *testing.T) {
	for text, want := range map[string]string{
		"git status --short": "git status", "ls -l *.go": "ls", "go test ./...": "go test", "make test": "make test",
		"npm run build -- -w": "npm run build", "gh pr view 7": "gh pr view", "git stash list": "git stash list",
		"python3 -m pytest -q": "python3 -m pytest", "docker compose up -d": "docker compose up",
		"git": "", "git -C x status": "", "git $X": "", "git config a b": "", "git rebase main": "", "make": "",
		"make X=1": "", "npm run": "", "npm exec x": "", "npx jest": "", "go run .": "", "docker run x": "",
		"docker compose exec db": "", "gh api user": "", "python3": "", "python3 x.py": "", "python3 -m pip": "",
		"node -e x": "", "bash x.sh": "", "sudo ls": "", "xargs ls": "", "env ls": "", "find .": "", "sed s/a/b/ f": "",
		"rm -rf a": "", "curl x": "", "./deploy prod": "", "/tmp/ls": "", "go test -exec x": "", "rg --pre x a": "",
	} {
		b, ok := cmdline.Parse(text).Commands[0].Offer()
		if b.String() != want || ok != (want != "") {
			t.Errorf("for %q it offers %q, want %q", text, b, want)
		}
	}
}

func TestGRANT1ARulesCommandIsPlainWords(t *testing.T) {
	for text, want := range map[string]cmdline.Beginning{
		"git status": {"git", "status"}, `git commit -m "a; b"`: {"git", "commit", "-m", "a; b"}, "time": {"time"},
		"bash -c ls": {"bash", "-c", "ls"},
		"":           nil, "git *": nil, "a; b": nil, "a | b": nil, "a &": nil, "a $X": nil, "a >/dev/null": nil,
		"X=1 make": nil, "a 'b": nil, "a # b": nil, "''": nil,
	} {
		if got, err := cmdline.ParseBeginning(text); !slices.Equal(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%q is read as %q, %v", text, got, err)
		}
	}
}

// Each eval here could begin the command, and so could each one in its script.
func TestGRANT3TheWorkOnALineIsBounded(t *testing.T) {
	text := strings.Repeat("env -a eval ", 1000) + "curl"
	if allocations := testing.AllocsPerRun(1, func() { cmdline.Parse(text) }); allocations > 1e6 {
		t.Errorf("it took %.0f allocations", allocations)
	}
	if match(text, cmdline.Beginning{"curl"}) == cmdline.No {
		t.Error("the line passes")
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"git status; curl x", "bash -lc 'ls \"$(a)\"'", "env -i xargs find -exec a {} +", "cat <<E\n`a`\nE", "a[1]=${b:1}",
		"sed -ne '/[[:alpha:]/]/{s|a|b|g;b}' f", "EDITOR='a b' GOFLAGS=-x env PAGER=c d",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		line := cmdline.Parse(text)
		if line.Plain && len(line.Commands) == 0 {
			t.Error("a line of no commands is plain")
		}
		for _, c := range line.Commands {
			b, offered := c.Offer()
			if offered && (!b.Covers(c) || b.Match(c) != cmdline.Yes) {
				t.Errorf("%q is offered, and does not cover its command", b)
			}
		}
		if covered(text+"\ncurl x", cmdline.Beginning{"ls"}) && !strings.Contains(text, `\`) {
			t.Error("a second line is covered")
		}
		match(text, cmdline.Beginning{"git", "push", "-f"})
		if b, err := cmdline.ParseBeginning(text); err == nil && len(text) < 1000 {
			if again, err := cmdline.ParseBeginning(b.String()); err != nil || !slices.Equal(again, b) {
				t.Errorf("%q comes back as %q, %v", b, again, err)
			}
		}
	})
}
