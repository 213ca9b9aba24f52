package client

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"parley/internal/domain/event"
	"parley/test/webtest"
)

func TestSHOW5AClientThatWasTooSlowGoesOnWithNoGap(t *testing.T) {
	for pause, want := range map[time.Duration][]int64{time.Minute: {1, 2, 3}, 0: {1}} {
		synctest.Test(t, func(t *testing.T) {
			// The server hangs up after each event.
			server := webtest.InMemory(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				after, _ := strconv.ParseInt(r.Header.Get("Last-Event-ID"), 10, 64)
				data, err := json.Marshal(event.Event{Seq: after + 1, Body: event.Text{Text: "a"}})
				if err != nil {
					t.Error(err)
				}
				fmt.Fprintf(w, "data: %s\n\n", data)
			}))
			defer server.Close()
			c := &Client{base: server.URL, limit: maxAnswer, http: &http.Client{Transport: server.Transport}}
			var got []int64
			err := c.Events(t.Context(), "id", 0, Watcher{Event: func(e event.Event) bool {
				got = append(got, e.Seq)
				time.Sleep(pause)
				return e.Seq < 3
			}})
			if !slices.Equal(got, want) || (err == nil) != (pause > 0) {
				t.Errorf("after pauses of %v it had %v, and %v", pause, got, err)
			}
		})
	}
}
