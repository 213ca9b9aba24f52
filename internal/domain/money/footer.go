package money

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/event"
)

// Footer is the line under an answer. A figure that is not known is left out.
func Footer(u event.Usage, now time.Time) string {
	if u.Statusline == event.None {
		return ""
	}
	var tokens, fill string
	if u.Total() > 0 {
		tokens = count(u.Total()) + " tok"
		if u.Statusline == event.Full {
			tokens += fmt.Sprintf(" (in %s, cache read %s, cache write %s, out %s)",
				count(u.Input), count(u.CacheRead), count(u.CacheWrite), count(u.Output))
		}
	}
	if u.Context > 0 && u.ContextSize > 0 {
		fill = "ctx " + percent(float64(u.Context)/float64(u.ContextSize))
	}
	cost := Allowances(u.Allowances, now)
	if cost == "" && u.Cost > 0 {
		cost = Dollars(u.Cost).String()
	}
	model := u.Model
	if u.Fallback != "" {
		model = strings.TrimSpace(model + " via " + u.Fallback)
	}
	return join(model, tokens, fill, fmt.Sprintf("⟳ %d", max(u.Calls, 1)), cost)
}

// Allowances words a login's windows, shortest first. A window that has reset since it was reported is left out.
func Allowances(all []event.Allowance, now time.Time) string {
	var parts []string
	byLength := func(a, b event.Allowance) int { return a.Minutes - b.Minutes }
	for _, a := range slices.SortedFunc(slices.Values(all), byLength) {
		part := strings.TrimSuffix(span(time.Duration(a.Minutes)*time.Minute), "00m") + " " + percent(a.Used)
		if a.ResetsAt.IsZero() {
			parts = append(parts, part)
		} else if a.ResetsAt.After(now) {
			parts = append(parts, part+" ⏳"+span(a.ResetsAt.Sub(now)))
		}
	}
	return join(parts...)
}

func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), " · ")
}

func percent(fraction float64) string { return fmt.Sprintf("%.0f%%", math.Round(fraction*100)) }

func count(n int64) string {
	switch {
	case n < 1000:
		return fmt.Sprint(n)
	case n < 9_950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	case n < 999_500:
		return fmt.Sprintf("%.0fk", float64(n)/1e3)
	default:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	}
}

func span(d time.Duration) string {
	minutes := max(int(d.Round(time.Minute).Minutes()), 1)
	switch {
	case minutes < 60:
		return fmt.Sprintf("%dm", minutes)
	case minutes < 24*60:
		return fmt.Sprintf("%dh%02dm", minutes/60, minutes%60)
	default:
		return fmt.Sprintf("%dd", minutes/(24*60))
	}
}
