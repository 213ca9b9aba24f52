// Package duration reads lengths of time as people write them.
package duration

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// spelledUnit has the first letter of a unit that is written out.
var spelledUnit = regexp.MustCompile(`(s)ec(?:ond)?s?|(m)in(?:ute)?s?|(h)(?:ou)?rs?`)

var inDays = regexp.MustCompile(`^(\d{1,5})d(?:ays?)?$`)

// Parse is time.ParseDuration, and also takes days, spaces, and units that are written out.
func Parse(s string) (time.Duration, error) {
	s = strings.ReplaceAll(strings.ToLower(s), " ", "")
	if m := inDays.FindStringSubmatch(s); m != nil {
		days, err := strconv.Atoi(m[1])
		return time.Duration(days) * 24 * time.Hour, err
	}
	return time.ParseDuration(spelledUnit.ReplaceAllString(s, "$1$2$3"))
}
