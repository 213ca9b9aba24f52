package git

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestAListOfRefsThatNeverEndsIsRefusedWithTheLimit(t *testing.T) {
	_, err := listedBy(exec.CommandContext(t.Context(), "yes", strings.Repeat("a", 40)+"\trefs/heads/main"))
	if !strings.Contains(fmt.Sprint(err), "over 64 MiB") {
		t.Errorf("got %v", err)
	}
}
