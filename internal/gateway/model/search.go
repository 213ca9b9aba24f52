package model

import (
	"encoding/json"
	"regexp"

	"github.com/tidwall/gjson"
)

// Searches reports whether a kind of provider searches the web for its runtime. Bedrock has no search, and Codex's is
// a service of OpenAI's own.
func (k Kind) Searches() bool {
	return k == KindAnthropic || k == KindVertex || k == KindFoundry || k == KindOpenAI
}

// resultID is how Codex's search names a result or a page that it has returned, such as turn0search3.
var resultID = regexp.MustCompile(`^\w+$`)

// OpensAddress reports whether a search's commands name a page by its address, and not as one of the results. The
// provider would fetch that address, and so could carry anything to any host.
func OpensAddress(commands json.RawMessage) bool { return namesAddress(gjson.ParseBytes(commands)) }

func namesAddress(value gjson.Result) (found bool) {
	if !value.IsObject() && !value.IsArray() {
		return false
	}
	value.ForEach(func(key, member gjson.Result) bool {
		found = key.Str == "ref_id" && !resultID.MatchString(member.Str) || namesAddress(member)
		return !found
	})
	return found
}
