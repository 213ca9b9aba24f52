package resource

import "parley/internal/domain/chat"

// Spend is what one person's turns with one agent used in one day.
type Spend struct {
	Day    string        `json:"day" format:"date" doc:"In UTC."`
	Agent  string        `json:"agent"`
	Person chat.Identity `json:"person"`
	User   string        `json:"user,omitempty" doc:"That person's account."`
	Calls  int64         `json:"calls"`
	Tokens int64         `json:"tokens"`
	Cost   float64       `json:"cost" doc:"In US dollars, as counted against the budgets."`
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
