package recipe

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Merge adds what the repositories ask for to the owner's recipe. Of two images or two values of a variable, the
// owner's wins, and else the earlier repository's. The owner's service replaces the repositories' of that name, and the
// owner's setup runs last. The arguments are not changed.
func Merge(owner Recipe, found []Found) Recipe {
	merged := Recipe{Image: owner.Image, Packages: slices.Clone(owner.Packages)}
	for _, f := range found {
		merged.Image = cmp.Or(merged.Image, f.Image)
		merged.Packages = append(merged.Packages, f.Packages...)
		merged.Setup = append(merged.Setup, f.Setup...)
		for _, s := range f.Services {
			if !hasService(owner.Services, s.Name) {
				s.Name = freeName(merged.Services, s)
				merged.Services = append(merged.Services, s)
			}
		}
	}
	slices.Sort(merged.Packages)
	merged.Packages = slices.Compact(merged.Packages)
	merged.Setup = append(merged.Setup, owner.Setup...)
	merged.Services = append(merged.Services, owner.Services...)

	for _, f := range slices.Backward(found) {
		merged.Env = override(merged.Env, f.Env)
	}
	merged.Env = override(merged.Env, owner.Env)
	return merged
}

func hasService(services []Service, name string) bool {
	return slices.ContainsFunc(services, func(s Service) bool { return s.Name == name })
}

// freeName adds a service's folder to its name if that is taken. No configured name has a dot.
func freeName(taken []Service, s Service) string {
	name := s.Name
	for hasService(taken, name) {
		name += "." + strings.ReplaceAll(s.Dir, "/", "-")
	}
	return name
}

// override gives env with the winner's values. Both keep what they add to PATH.
func override(env, winner map[string]string) map[string]string {
	if len(winner) == 0 {
		return env
	}
	result := map[string]string{}
	maps.Copy(result, env)
	maps.Copy(result, winner)
	if env[Path] != "" && winner[Path] != "" {
		result[Path] = Replace(winner[Path], Path, env[Path])
	}
	return result
}
