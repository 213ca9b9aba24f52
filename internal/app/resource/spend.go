package resource

import (
	"cmp"
	"strings"

	"parley/internal/domain/chat"
)

// Spend is what one person's turns with one agent used in one day.
type Spend struct {
	Day     string        `json:"day" format:"date" doc:"In UTC."`
	Agent   string        `json:"agent"`
	Person  chat.Identity `json:"person"`
	User    string        `json:"user,omitempty" doc:"That person's account."`
	Former  string        `json:"former,omitempty" doc:"The account that the person had, if it has been removed."`
	Removed string        `json:"removed,omitempty" format:"date" doc:"When it was removed, if that is known."`
	Calls   int64         `json:"calls"`
	Tokens  int64         `json:"tokens"`
	Cost    float64       `json:"cost" doc:"In US dollars, as counted against the budgets."`
}

// Who names the person. It differs for each holder of an account's name.
func (s Spend) Who() string {
	if s.Former != "" {
		return s.Former + " (" + strings.TrimSpace("removed "+s.Removed) + ")"
	}
	return cmp.Or(s.User, string(s.Person))
}

// Spending is the spend of a period, newest day first.
type Spending struct {
	Spend []Spend `json:"spend" nullable:"false"`
	Cost  float64 `json:"cost"`
}

// Budget is a conversation's spend and its cap, in US dollars.
type Budget struct {
	Spent float64 `json:"spent"`
	Cap   float64 `json:"cap" doc:"0 is no cap."`
}
