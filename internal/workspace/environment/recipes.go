package environment

import (
	"context"
	"sync"

	"parley/internal/domain/recipe"
	"parley/internal/gateway/git"
)

// maxRecipeFile is more than a Finder takes, so that the Finder can say that a file is too large.
const maxRecipeFile = 1 << 20

type recipeKey struct {
	commit, dir string
	ownOnly     bool
}

// recipeCache saves a new thread the git commands that read a recipe.
type recipeCache struct {
	mu    sync.Mutex
	found map[recipeKey]recipe.Found
}

// maxCachedRecipes is how many recipes are kept before the cache begins again.
const maxCachedRecipes = 1000

func (m *Manager) findRecipe(ctx context.Context, repo git.Repo, key recipeKey) (recipe.Found, error) {
	cache := &m.recipes
	cache.mu.Lock()
	found, cached := cache.found[key]
	cache.mu.Unlock()
	if cached {
		return found, nil
	}
	read := func(path string) ([]byte, error) {
		return m.Sources.ReadFile(ctx, repo, key.commit, path, maxRecipeFile)
	}
	found, err := m.Find(read, key.dir, key.ownOnly)
	if err != nil {
		return recipe.Found{}, err
	}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.found == nil || len(cache.found) >= maxCachedRecipes {
		cache.found = map[recipeKey]recipe.Found{}
	}
	cache.found[key] = found
	return found, nil
}
