package codex

import (
	"testing"

	"parley/internal/domain/fault"
)

// The program gives these only after five more attempts, with pauses.
func TestFAULT1FailuresThatTheProgramTriesAgainAreSorted(t *testing.T) {
	for want, f := range map[fault.Cause]failure{
		fault.Forbidden: {
			"unexpected status 403 Forbidden: Country, region, or territory not supported",
			[]byte(`{"httpConnectionFailed":{"httpStatusCode":403}}`),
		},
		fault.TooLarge: {
			"unexpected status 413 Payload Too Large: Request too large",
			[]byte(`{"httpConnectionFailed":{"httpStatusCode":413}}`),
		},
		fault.Declined: {
			"stream disconnected before completion: Incomplete response returned, reason: content_filter",
			[]byte(`"other"`),
		},
	} {
		if got := f.cause(); got != want {
			t.Errorf("%q is %s, want %s", f.Message, got, want)
		}
	}
}
