package recipe

import "regexp"

var packageName = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+](:[a-z0-9]+)?(=\d([\w+.~:-]*[\w+.~])?)?$`)

// IsPackageName reports whether a text is a Debian package's name, with an architecture and a version if need be.
// apt would take a "-" at the start for an option, and one at the end for a removal.
func IsPackageName(name string) bool { return packageName.MatchString(name) }
