package agent

import (
	"strings"
	"testing"

	"parley/internal/domain/chat"
)

func TestEVENT5MatchReadsAWebhooksFields(t *testing.T) {
	o := chat.Occurrence{Kind: "webhook", Body: `{"data": {"env": "Prod", "n": 5, "ok": false, "gone": null, "a*": "b"},
		"alerts": [{"labels": {"level": "low"}}, {"labels": {"level": "high"}}], "tags": ["x", "y"],
		"deep": ` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + `}`}
	for filter, want := range map[string]bool{
		"data.env=prod": true, "data.env=dev": false, "data.n=5": true, "data.ok=false": true, "tags=y": true,
		"alerts.labels.level=high": true, "alerts.labels.level=none": false, "data.a*=b": true, "data.e*=prod": false,
		"data.missing=**": false, "data.gone=**": false, "data=**": false, "data.env.more=**": false, "deep=**": false,
	} {
		path, pattern, _ := strings.Cut(filter, "=")
		r := Reaction{Kind: "webhook", Fields: map[string]Patterns{path: {pattern}}}
		if r.Suits(o) != want {
			t.Errorf("%s: want %v", filter, want)
		}
	}
}
