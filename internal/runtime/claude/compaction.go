package claude

// afterCompaction names the call by which the program asks what to put after its summary. It is no hook of a
// repository's, so it is made whatever the settings say of those.
const afterCompaction = "after-compaction"

// callback has the program call back at an event that matches.
type callback struct {
	Matcher string   `json:"matcher"`
	IDs     []string `json:"hookCallbackIds"`
}

var callbacks = map[string][]callback{"SessionStart": {{Matcher: "compact", IDs: []string{afterCompaction}}}}

// addedContext is a callback's answer.
type addedContext struct {
	Event string `json:"hookEventName"`
	Text  string `json:"additionalContext"`
}

// restoreLasting answers that call with the lasting part of the newest prompt.
func (s *session) restoreLasting(requestID string) {
	r := response{RequestID: requestID, Subtype: "success"}
	r.Response.Added = &addedContext{Event: "SessionStart", Text: s.lasting}
	s.respond(r)
}
