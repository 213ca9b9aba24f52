package outage_test

import (
	"net/http"
	"testing"
	"time"
)

func TestWAIT1AnAnswerThatIsNoStreamMayTakeMinutes(t *testing.T) {
	simulate(t, "with a fallback", func(t *testing.T) {
		const answer = `{"type":"message","usage":{"output_tokens":20000}}`
		slow := func(r *http.Request) (*http.Response, error) {
			select {
			case <-time.After(4 * time.Minute):
				return fails(http.StatusOK, answer)(r)
			case <-r.Context().Done():
				return nil, r.Context().Err()
			}
		}
		r := newRig(t, first(slow), second(works))
		if w := r.post(`{"model":"main","messages":[]}`); w.Body.String() != answer || len(r.sent) != 1 {
			t.Errorf("after calls to %q, the caller got %s", r.sent, w.Body)
		}
	})
}
