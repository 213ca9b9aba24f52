package recipe_test

import (
	"slices"
	"strings"
	"testing"

	"parley/internal/domain/recipe"
)

func FuzzAValueGetsOnlyTheSandboxsVariablesAndStaysBounded(f *testing.F) {
	f.Add("$PWD/bin:${PATH}:$PATHS:${TOKEN}:${HOME")
	f.Add(strings.Repeat("$PATH", 1000))
	f.Fuzz(func(t *testing.T, value string) {
		getenv := func(name string) string {
			if !slices.Contains(recipe.SandboxVariables, name) {
				t.Errorf("it reads %s", name)
			}
			return strings.Repeat("$HOME", 1000)
		}
		got := recipe.Expand(map[string]string{"A": value}, "/work", getenv)["A"]
		refers := slices.ContainsFunc(recipe.SandboxVariables, func(name string) bool { return recipe.Refers(value, name) })
		if len(got) > len(value)+1<<20 || !refers && got != value {
			t.Errorf("it becomes %d bytes: %.100q", len(got), got)
		}
	})
}
