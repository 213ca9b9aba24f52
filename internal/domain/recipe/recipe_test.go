package recipe_test

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"parley/internal/domain/recipe"
)

func TestENV6TheOwnerWinsAndThenTheEarlierRepository(t *testing.T) {
	owner := recipe.Recipe{
		Packages: []string{"redis", "git"},
		Setup:    []recipe.Script{{Dir: ".", Text: "owner"}},
		Env:      map[string]string{"MODE": "owner", "PATH": "/owner:$PATH"},
		Services: []recipe.Service{{Name: "cache", Dir: "."}},
	}
	found := []recipe.Found{{Problem: "wrong"}}
	for _, dir := range []string{"app", "libs/api"} {
		found = append(found, recipe.Found{Recipe: recipe.Recipe{
			Image: dir, Packages: []string{"git", "curl"},
			Setup:    []recipe.Script{{Dir: dir, Text: "make"}},
			Env:      map[string]string{"MODE": dir, "WHO": dir, "PATH": "/" + dir + ":${PATH}"},
			Services: []recipe.Service{{Name: "db", Dir: dir}, {Name: "cache", Dir: dir}},
		}})
	}
	want := recipe.Recipe{
		Image: "app", Packages: []string{"curl", "git", "redis"},
		Setup: []recipe.Script{{Dir: "app", Text: "make"}, {Dir: "libs/api", Text: "make"}, {Dir: ".", Text: "owner"}},
		Env:   map[string]string{"MODE": "owner", "WHO": "app", "PATH": "/owner:/app:/libs/api:${PATH}"},
		Services: []recipe.Service{
			{Name: "db", Dir: "app"}, {Name: "db.libs-api", Dir: "libs/api"}, {Name: "cache", Dir: "."},
		},
	}
	if got := recipe.Merge(owner, found); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if owner.Packages[0] != "redis" || len(owner.Env) != 2 || found[2].Services[0].Name != "db" {
		t.Error("an argument was changed")
	}
	if got := recipe.Merge(recipe.Recipe{Image: "mine"}, found); got.Image != "mine" {
		t.Errorf("the image is %s", got.Image)
	}
	if got := recipe.Merge(recipe.Recipe{}, found[:1]); !reflect.DeepEqual(got, recipe.Recipe{}) {
		t.Errorf("nothing came to %+v", got)
	}
}

func TestENV6EveryRepositorysServiceKeepsANameOfItsOwn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var found []recipe.Found
		var total int
		for _, dir := range rapid.SliceOf(rapid.SampledFrom([]string{".", "a", "a/b", "a-b"})).Draw(t, "dirs") {
			var f recipe.Found
			for _, name := range []string{"db", "web"}[:rapid.IntRange(0, 2).Draw(t, "services")] {
				f.Services = append(f.Services, recipe.Service{Name: name, Dir: dir})
				total++
			}
			found = append(found, f)
		}
		names := map[string]bool{}
		for _, s := range recipe.Merge(recipe.Recipe{}, found).Services {
			names[s.Name] = true
		}
		if len(names) != total {
			t.Fatalf("%d services have the names %v", total, slices.Collect(maps.Keys(names)))
		}
	})
}

func TestENV1OnlyTheSandboxsOwnVariablesAreFilledInAndNeverInASecret(t *testing.T) {
	inside := map[string]string{"HOME": "/home/$PATH", "PATH": "/bin", "TMPDIR": "/tmp", "OTHER": "no"}
	env := map[string]string{"PATH": "$PWD/bin:${HOME}/bin:$PATH", "A": "$OTHER $HOMEPAGE $ $TMPDIR", "KEY": "dummy"}
	expanded := recipe.Expand(env, "/work", func(name string) string { return inside[name] })
	got := recipe.Variables(expanded, map[string]string{"KEY": "pa$HOME=x"})
	want := []string{"A=$OTHER $HOMEPAGE $ /tmp", "KEY=pa$HOME=x", "PATH=/work/bin:/home/$PATH/bin:/bin"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestENV3AForksFilesAreNotSearchedForProgramsOrLibraries(t *testing.T) {
	own := recipe.Recipe{
		Image: "node", Setup: []recipe.Script{{}}, Services: []recipe.Service{{}},
		Env: map[string]string{
			"PATH": "${PWD}/bin:bin::/opt/go/bin:/agent/work/bin:${HOME}/bin:$PATH", "LD_LIBRARY_PATH": ".", "A": "$PWD",
		},
	}
	want := recipe.Recipe{Image: "node", Env: map[string]string{"PATH": "/opt/go/bin:${HOME}/bin:$PATH", "A": "$PWD"}}
	if got := own.ForFork(); !reflect.DeepEqual(got, want) || len(own.Env) != 3 {
		t.Errorf("got %+v, and the first has %v", got, own.Env)
	}
}

func TestWhichFilesSetupDependsOn(t *testing.T) {
	inputs := []string{
		".parley.yaml", ".gitmodules", ".devcontainer/devcontainer.json", ".devcontainer.json", "package.json",
		"package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lockb", ".nvmrc", ".node-version", "go.mod", "go.sum",
		"Cargo.lock", "rust-toolchain.toml", "uv.lock", "requirements-dev.txt", "requirements/test.txt", "Gemfile.lock",
		".python-version", "pom.xml", "build.gradle.kts", "gradle/libs.versions.toml", "App.csproj", "composer.json",
		"packages.lock.json", "mix.exs", ".tool-versions", ".terraform.lock.hcl", ".cargo/config.toml",
	}
	others := []string{
		"", "main.go", "README.md", "package.json.bak", "package.json/x", "config.toml", "test.txt", "docs/lock",
		"requirements/notes/a.txt", "x.cargo/config.toml", "tsconfig.json",
	}
	for _, folder := range []string{"", "apps/web [old]/"} {
		for _, file := range slices.Concat(inputs, others) {
			if got := recipe.IsSetupInput(folder + file); got != slices.Contains(inputs, file) {
				t.Errorf("%q: got %v", folder+file, got)
			}
		}
	}
}

func TestWhichFilesAnAgentProgramReadsAtItsStart(t *testing.T) {
	for file, want := range map[string]bool{
		"CLAUDE.md": true, "api/AGENTS.md": true, ".claude/rules/go.md": true, "web/.agents/skills/a/SKILL.md": true,
		"README.md": false, "docs/CLAUDE.md.txt": false, "claude/main.go": false,
	} {
		if got := recipe.IsInstructions(file); got != want {
			t.Errorf("%s: got %v", file, got)
		}
	}
}
