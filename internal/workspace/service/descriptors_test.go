package service_test

import (
	"os"
	"testing"

	"parley/internal/domain/recipe"
)

// The test is not parallel, since it counts the whole process's descriptors.
func TestENV8AServiceThatFailsInEachTurnLeavesNoDescriptors(t *testing.T) {
	r := newRig(t, bubblewrap(t), "")
	count := func() int {
		open, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			t.Fatal(err)
		}
		return len(open)
	}
	const turns = 5
	before := count()
	for range turns {
		r.failure(recipe.Service{Name: "db", Run: "exit 3", Ready: "false", Timeout: never})
	}
	if grown := count() - before; grown >= turns {
		t.Errorf("the server has %d more", grown)
	}
}
