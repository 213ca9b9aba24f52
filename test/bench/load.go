package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"parley/test/servertest"
	"parley/test/slacktest"
)

// bursts sends a message in each of 200 threads at once: new ones first, and then the same again.
func bursts(binary, dir string) error {
	for _, latency := range []time.Duration{0, slowCall} {
		fmt.Printf("With %s before each call to Slack:\n", latency)
		if err := burst(binary, filepath.Join(dir, latency.String()), latency); err != nil {
			return err
		}
	}
	return nil
}

func burst(binary, dir string, latency time.Duration) error {
	return with(binary, dir, setUp{top: "max_running: 250", latency: latency}, func(b bench) error {
		var mu sync.Mutex
		var acks []time.Duration
		b.app.TimeAcks(func(d time.Duration) {
			mu.Lock()
			defer mu.Unlock()
			acks = append(acks, d)
		})
		threads := make([]slacktest.Message, 200)
		for _, kind := range []string{"new", "warm", "warm", "warm"} {
			took, err := b.answer(threads)
			if err != nil {
				return err
			}
			time.Sleep(5 * time.Second)
			mu.Lock()
			slices.Sort(acks)
			p99 := acks[len(acks)*99/100]
			acks = nil
			mu.Unlock()
			rate := float64(len(threads)) / took.Seconds()
			fmt.Printf("%-34s %.0f answers/s, acknowledgement p99 %s\n", "200 "+kind+" threads at once", rate, millis(p99))
		}
		return nil
	})
}

// scale begins many threads at once on a fresh server with room for 8, and then ten times as many.
// Each thread sleeps after its answer.
func scale(binary, dir string) error {
	s := setUp{top: "max_running: 8", agent: "warm_for: 0s, spare_for: 0s"}
	for _, n := range []int{100, 1000} {
		err := with(binary, filepath.Join(dir, fmt.Sprint(n)), s, func(b bench) error {
			took, err := b.answer(make([]slacktest.Message, n))
			if err != nil {
				return err
			}
			peak := servertest.Mebibytes(b.server.PID(), "VmHWM")
			fmt.Printf("%-34s %.1f s, and %.1f MiB at the peak\n", fmt.Sprint(n, " new threads"), took.Seconds(), peak)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// soak keeps threads beginning, sleeping and resuming for an hour, and reads the server at rest every ten minutes.
func soak(binary, dir string) error {
	return with(binary, dir, setUp{agent: "warm_for: 3s, spare_for: 3s"}, func(b bench) error {
		token, err := b.server.Command("token", "create", "--scope", "read").Output()
		if err != nil {
			return err
		}
		threads := make([]slacktest.Message, 20)
		total := 0
		for round := 1; round <= 6; round++ {
			answered, err := b.keepBusy(threads, 10*time.Minute-idleFor)
			if err != nil {
				return err
			}
			total += answered
			time.Sleep(idleFor)
			figures, err := b.scrape(strings.TrimSpace(string(token)), "go_goroutines", "process_open_fds", "parley_sandboxes")
			if err != nil {
				return err
			}
			folders, _ := os.ReadDir(filepath.Join(dir, "data/conversations"))
			const format = "After %d minutes and %d answers: %.1f MiB resident, %s, %d working copies\n"
			fmt.Printf(format, 10*round, total, servertest.Mebibytes(b.server.PID(), "VmRSS"), figures, len(folders))
		}
		return nil
	})
}

// keepBusy sends messages to random threads for a while. One message in five begins a new thread.
func (b bench) keepBusy(threads []slacktest.Message, lasts time.Duration) (answered int, _ error) {
	end := time.Now().Add(lasts)
	for time.Now().Before(end) {
		i := rand.IntN(len(threads))
		if rand.IntN(5) == 0 {
			threads[i] = slacktest.Message{}
		}
		if _, err := b.answer(threads[i : i+1]); err != nil {
			return 0, err
		}
		answered++
		time.Sleep(300 * time.Millisecond)
	}
	return answered, nil
}

// scrape gives the lines of /metrics that have these names.
func (b bench) scrape(token string, names ...string) (string, error) {
	req, _ := http.NewRequest(http.MethodGet, b.server.URL+"/metrics", nil)
	req.Header.Set("Authorization", "Bearer "+token)
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		return "", err
	}
	wanted := regexp.MustCompile(`(?m)^(` + strings.Join(names, "|") + `) .*`)
	return strings.Join(wanted.FindAllString(string(text), -1), ", "), nil
}
