package console

import (
	"net/http"

	"parley/internal/app/ops"
)

func offerCommandLine(v *visit) error {
	if err := ops.CheckChallenge(v.path("challenge")); err != nil {
		return err
	}
	return v.render(http.StatusOK, commandLineForm(v.who))
}

func signInCommandLine(v *visit) error {
	code, err := v.Ops.People.LoginCode(v.ctx, v.by, v.path("challenge"))
	if err != nil {
		return err
	}
	return v.tell(http.StatusOK, outcome{Dialog: v.html(commandLineCode(code))})
}
