package tool

// lasting holds those of Parley's own tools that people may allow for a thread, each with the arguments that say what a
// call acts on. Those must stay the same, as the marked ones must. Any other tool is approved call by call.
var lasting = map[string][]string{
	"attach":              nil,
	"send":                nil,
	"post":                nil,
	"deliveries":          nil,
	"read_channel":        nil,
	"read_pull_request":   nil,
	"read_issue":          nil,
	"search_issues":       nil,
	"checkout":            {"repository"},
	"open_pull_request":   {"repository", "base"},
	"update_pull_request": {"item", "base", "closed"},
	"comment":             {"item"},
	"review_pull_request": {"item"},
}
