package slack

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestSHOW7WhatLooksLikeAnImageIsFoundInOnePass(t *testing.T) {
	image := regexp.MustCompile(`(?i)^!\[[^\]]*\]\(\W*https?:`)
	pieces := []string{"![", "](", "]", "a", " ", "<", "é", "http:", "HTTPS:", "\n"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		var text strings.Builder
		for range 12 {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		var want []int
		for at := text.Len() - 1; at >= 0; at-- {
			if image.MatchString(text.String()[at:]) {
				want = append(want, at)
			}
		}
		if got := imageLike(text.String()); !slices.Equal(got, want) {
			t.Fatalf("%q has images at %v, want %v", text.String(), got, want)
		}
	}
}
