package ending

import (
	"fmt"

	"parley/internal/domain/event"
	"parley/internal/domain/fault"
	"parley/internal/gateway/model"
	"parley/internal/people/login"
)

// AgentFailure words a failure of the runtime or of its provider. A provider's own words may name hosts and accounts,
// so they go to the log alone.
func AgentFailure(payer login.Payer, cause fault.Cause) Ending {
	return Ending{Ending: event.Failed, Say: explain(payer, cause), Cause: cause}
}

const (
	seeLog = "The server's log has the details."
	// sayCut is no failure's wording, since the words before it stand.
	sayCut = `The answer ends here, at the limit of its length. Reply "continue" for the rest.`
)

// explain names a cause, and says what can be done and by whom.
func explain(payer login.Payer, cause fault.Cause) string {
	var why string
	switch cause {
	case fault.Cut:
		return sayCut
	case fault.Exited:
		return "This turn failed because the agent quit unexpectedly."
	case fault.BadKey:
		why = "the %s login was refused; " + renewLogin(payer)
	case fault.Forbidden:
		why = "the %s login is not allowed to make this call. " + holderOf(payer) +
			" can check its permissions, its region and its access to the model."
	case fault.NoCredit:
		why = "the %s login's credit or quota is used up. " + addCredit(payer)
	case fault.RateLimited:
		why = "the %s login is rate-limited. Try again later. " + holderOf(payer) + " can ask for a higher limit."
	case fault.Down:
		why = "the %s service is down or out of reach. Try again later."
	case fault.UnknownModel:
		why = "%s has no such model for this login. Pick another with !model, " +
			"or ask the owner to check the model's name and the provider's address."
	case fault.ContextFull:
		why = "the model's context at %s is full, even with most of the history left out. " +
			"Send a shorter message, attach long text as a file, or pick a larger model with !model."
	case fault.TooLarge:
		why = "the request is too large for %s, even with most of the history left out. " +
			"Send a shorter message, or attach long text as a file."
	case fault.BadMedia:
		why = "%s cannot read a picture or a document that the agent was given. Send it smaller, or in another format."
	case fault.Declined:
		why = "the model at %s, or its safeguards, declined to answer. Put the request in other words, " +
			"or pick another model with !model."
	case fault.BadHistory, fault.BadRequest:
		why = "%s refused the request as invalid, even without the history. " +
			"The owner can check the agent's model and options. " + seeLog
	default:
		return "This turn failed because the agent ran into an error. Try again. " + seeLog
	}
	return "This turn failed because " + fmt.Sprintf(why, payer.Provider)
}

// holderOf is who can change a login at its provider. A personal login is the speaker's own.
func holderOf(payer login.Payer) string {
	if payer.Personal() {
		return "You"
	}
	return "The owner"
}

func renewLogin(payer login.Payer) string {
	kind := payer.Mode().Kind
	isCloud := kind != model.KindAnthropic && kind != model.KindOpenAI && kind != model.KindChat
	hasKey := payer.APIKey != "" || payer.Bearer != ""
	switch {
	case payer.Personal():
		return "send !connect " + payer.Name + " to sign in again."
	case hasKey:
		return "the owner must replace its key."
	case isCloud:
		return "the owner must renew the server's cloud credentials."
	default:
		return "the owner must give that provider a key."
	}
}

func addCredit(payer login.Payer) string {
	if payer.Kind == login.Plan {
		return "Wait until the plan's allowance is reset, or send !connect " + payer.Name + " to use another login."
	}
	return holderOf(payer) + " can add credit or raise the limit at the provider."
}
