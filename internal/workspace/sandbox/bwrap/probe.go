package bwrap

import (
	"context"
	"fmt"
	"os"
	"strings"

	"parley/internal/workspace/sandbox/box"
)

// blockers are the kernel settings that keep a user from making namespaces.
var blockers = []struct{ setting, value, fix string }{
	{"user/max_user_namespaces", "0", "run `sudo sysctl user.max_user_namespaces=15000`"},
	{"kernel/unprivileged_userns_clone", "0", "run `sudo sysctl kernel.unprivileged_userns_clone=1`"},
	{"kernel/apparmor_restrict_unprivileged_userns", "1", "give Parley an AppArmor profile, as docs/sandbox.md shows"},
}

// Probe runs a program in a real box under dir. An error names the cause and the fix.
func (s *Sandbox) Probe(ctx context.Context, dir string) error {
	if err := box.Probe(ctx, s, dir); err != nil {
		return fmt.Errorf("%w; %s", err, fix())
	}
	return nil
}

func fix() string {
	for _, b := range blockers {
		if value, _ := os.ReadFile("/proc/sys/" + b.setting); strings.TrimSpace(string(value)) == b.value {
			return b.fix
		}
	}
	return "bubblewrap needs user namespaces, which a container must be started with"
}
