package recipe_test

import (
	"fmt"
	"strings"
	"testing"

	"parley/internal/domain/recipe"
)

// Without a bound these would be 45 MB and 100 MB, and a repository's file can ask for a thousand times that.
func TestENV4ReferencesCannotFillTheServersMemory(t *testing.T) {
	const most = 2 << 20
	var found []recipe.Found
	for range 3 {
		env := map[string]string{"PATH": strings.Repeat("$PATH:", 200)}
		found = append(found, recipe.Found{Recipe: recipe.Recipe{Env: env}})
	}
	if size := len(recipe.Merge(recipe.Recipe{}, found).Env["PATH"]); size > most {
		t.Errorf("the merged PATH has %d bytes", size)
	}

	env := map[string]string{}
	for i := range 1000 {
		env[fmt.Sprint("V", i)] = "$PATH"
	}
	long := strings.Repeat("/bin:", 20_000)
	size := 0
	for _, value := range recipe.Expand(env, "/work", func(string) string { return long }) {
		size += len(value)
	}
	if size > most {
		t.Errorf("the variables have %d bytes", size)
	}
}
