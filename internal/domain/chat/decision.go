package chat

// Decision is what someone does about an ask.
type Decision struct {
	Action Action `json:"action" enum:"approve,allow,deny,edit,answer"`

	Text string `json:"text,omitempty" maxLength:"40000" doc:"An answer, a choice or its number, or a denial's reason."`

	Values Values `json:"values,omitempty" doc:"The fields that an edit changes, or those of a typed answer."`

	// Confirm comes only from the console and the API.
	Confirm string `json:"confirm,omitempty" doc:"The typed confirmation, where one is needed."`
}
