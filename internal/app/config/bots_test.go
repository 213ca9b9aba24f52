package config_test

import (
	"slices"
	"strings"
	"testing"

	"parley/internal/domain/chat"
)

func TestBOT1BotsAreNamedByTheirIDs(t *testing.T) {
	c, err := loadAgentWith(t, `allow_bots: [B07ALERTS, u0123abcd, app/github-actions, "28:ab-12", "-2@git.example.com"]`)
	if err != nil {
		t.Fatal(err)
	}
	want := []chat.PersonID{"B07ALERTS", "U0123ABCD", "app/github-actions", "28:ab-12", "-2@git.example.com"}
	if got := c.Agents[0].Bots.Named; !slices.Equal(got, want) {
		t.Errorf("it names %q, want %q", got, want)
	}
	for written, want := range map[string]string{
		"allow_bots: everyone":    "parley why",
		"allow_bots: [PagerDuty]": "parley why",
		"allow_bots: [b07alerts]": "parley why",
		"bot_rate: 0":             "1 or more",
	} {
		if _, err := loadAgentWith(t, written); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", written, err)
		}
	}
}
