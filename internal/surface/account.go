package surface

import (
	"slices"
	"strconv"
	"strings"
)

// ListsAccount reports whether a forge's user or organisation is among entries that are each a login or an id.
func ListsAccount(entries []string, id int64, login string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		// A number is only ever an id, or a stranger could register it as a login.
		if number, err := strconv.ParseInt(entry, 10, 64); err == nil {
			return number == id
		}
		return strings.EqualFold(entry, login)
	})
}
