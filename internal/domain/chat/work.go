package chat

import "time"

// Work is the repository that a message is about, and the commit if it is about one.
type Work struct {
	URL string `json:"url"`
	// Ref leads to Commit.
	Ref    string `json:"ref,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Branch is a pull request's own, to which the conversation may push.
	Branch string `json:"branch,omitempty"`
	// Fork is set when the commit comes from someone who cannot write to the repository.
	Fork bool `json:"fork,omitempty"`

	// Number and Title are the or the pull request's, if the message is about one.
	Number int64  `json:"number,omitempty"`
	Title  string `json:"title,omitempty"`
	// Base is the branch that a pull request is to be merged into. Nothing else has one.
	Base string `json:"base,omitempty"`
	// Review is set when a trigger has asked for a review of that pull request.
	Review bool `json:"review,omitempty"`
}

// FailedCheck is the Kind of an occurrence on any forge.
const FailedCheck = "check_failed"

// Occurrence is something that happened on a surface and that a trigger may be waiting for. Its JSON is stored.
type Occurrence struct {
	// Kind is what triggers call it, and Action the service's own verb.
	Kind   string `json:"kind"`
	Action string `json:"action,omitempty"`
	// Key is the same for every delivery of the occurrence.
	Key string `json:"key"`
	// Subject, if set, reaches an agent at most once in Cooldown, whatever happens to it.
	Subject  string        `json:"subject,omitempty"`
	Cooldown time.Duration `json:"cooldown,omitempty"`

	// Repository is also a team's key or a project's name.
	Repository string   `json:"repository,omitempty"`
	Branch     string   `json:"branch,omitempty"`
	Labels     []string `json:"labels,omitempty"`
	Paths      []string `json:"paths,omitempty"`
	// Check is the name of the check that failed.
	Check string `json:"check,omitempty"`
	// Body is a generic webhook's JSON, for the filters.
	Body string `json:"-"`
	// Login is the author's user name, on a surface where no two people share one.
	Login string `json:"login,omitempty"`
	Title string `json:"title"`
	// Post has its author as the Sender if it has one, its text in About, and a thread if it can be commented on.
	Post Inbound `json:"post"`
}

// OmittedElsewhere is what a run lacks unless it is in the occurrence's own thread, from which alone files are fetched.
func (o Occurrence) OmittedElsewhere() []Omission {
	if len(o.Post.Files) == 0 {
		return o.Post.Omitted
	}
	files := Omission{What: "the event's files", Why: "only a trigger with `comment: true` gets them"}
	return append([]Omission{files}, o.Post.Omitted...)
}
