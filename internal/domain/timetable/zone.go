package timetable

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	// zoneName keeps paths, "Local" and names such as EST, which has no summer time, from the look-up.
	zoneName = regexp.MustCompile(`^(?:UTC|[A-Za-z]{2,12}(?:/[\w+-]{1,30}){1,2})$`)
	// meantAsZone matches what people write for a zone, whether or not it is one.
	meantAsZone = regexp.MustCompile(`^(?:(?i:(?:Africa|America|Antarctica|Asia|Atlantic|Australia|Europe|Indian|` +
		`Pacific|Etc|US|Canada)/\S+|(?:UTC|GMT)(?:[+-][\d:]+)?)|A?[ECMP][SD]T|[CEW]ES?T|[BIJK]ST|[ECMP]T)$`)
	namePart = regexp.MustCompile(`[a-z]+`)
)

// Zone finds a time zone by a name such as Europe/Berlin or UTC, which may be in lower case.
func Zone(name string) (*time.Location, bool) {
	if slices.Contains([]string{"UTC", "GMT"}, strings.ToUpper(name)) {
		return time.UTC, true
	}
	if !zoneName.MatchString(name) {
		return nil, false
	}
	capitalised := namePart.ReplaceAllStringFunc(strings.ToLower(name), func(part string) string {
		if part == "us" {
			return "US"
		}
		return strings.ToUpper(part[:1]) + part[1:]
	})
	for _, spelling := range []string{name, capitalised} {
		if zone, err := time.LoadLocation(spelling); err == nil {
			return zone, true
		}
	}
	return nil, false
}
