package supervisor

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

func TestLIFE1OnlyTheListedFilesOfProcAreOpened(t *testing.T) {
	sleeper := exec.Command("cat")
	input, err := sleeper.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := sleeper.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		input.Close()
		_ = sleeper.Wait()
	})
	child := fmt.Sprintf("/proc/%d", sleeper.Process.Pid)
	self := fmt.Sprintf("/proc/%d", os.Getpid())

	// An empty value stands for a refusal.
	for path, want := range map[string]string{
		"/proc/meminfo":             "/proc/meminfo",
		"/proc/self/status":         child + "/status",
		"/proc/self/task/7/comm":    child + "/task/7/comm",
		child + "/maps":             child + "/maps",
		child + "/environ":          "",
		child + "/task/../status":   "",
		child + "/task//status":     "",
		child + "/root/proc/status": "",
		child + "/../1/status":      "",
		self + "/status":            "",
		"/proc/thread-self/status":  "",
		"/proc/meminfo/":            "",
		"proc/meminfo":              "",
	} {
		if got, ok := procFile(path, sleeper.Process.Pid); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, %v, want %q", path, got, ok, want)
		}
	}
}
