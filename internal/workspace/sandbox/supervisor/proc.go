package supervisor

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

var (
	// machineFiles are the files of /proc that are about the hardware and the kernel.
	machineFiles = []string{
		"cpuinfo", "meminfo", "stat", "uptime", "loadavg", "filesystems", "sys/kernel/osrelease", "sys/kernel/pid_max",
		"sys/kernel/random/uuid", "sys/vm/overcommit_memory", "sys/vm/mmap_min_addr",
	}
	// processFiles are those that may be read in the folder of one of the sandbox's own processes or threads.
	processFiles = []string{"stat", "statm", "status", "cmdline", "comm", "maps", "limits", "auxv", "children"}
)

// procFile gives the supervisor's path for a file of /proc, if the calling thread may read that file.
func procFile(path string, thread int) (string, bool) {
	name, ok := strings.CutPrefix(path, "/proc/")
	if !ok {
		return "", false
	}
	if slices.Contains(machineFiles, name) {
		return path, true
	}
	process, file, _ := strings.Cut(name, "/")
	switch {
	case !isProcessFile(file):
		return "", false
	case process == "self":
		caller, _ := processAndParent(strconv.Itoa(thread))
		return "/proc/" + caller + "/" + file, true
	case isNumber(process) && isDescendant(process):
		return path, true
	default:
		return "", false
	}
}

// isProcessFile accepts NAME and task/NUMBER/NAME, for a name in processFiles.
func isProcessFile(file string) bool {
	parts := strings.Split(file, "/")
	if len(parts) == 3 && parts[0] == "task" && isNumber(parts[1]) {
		file = parts[2]
	}
	return slices.Contains(processFiles, file)
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// processAndParent gives a thread's process and that process's parent. Both are "0" if the thread has ended.
func processAndParent(thread string) (process, parent string) {
	process, parent = "0", "0"
	status, _ := os.ReadFile("/proc/" + thread + "/status")
	// The kernel escapes a line break in the process's name, so the name cannot forge a line.
	for line := range strings.Lines(string(status)) {
		if value, ok := strings.CutPrefix(line, "Tgid:"); ok {
			process = strings.TrimSpace(value)
		}
		if value, ok := strings.CutPrefix(line, "PPid:"); ok {
			parent = strings.TrimSpace(value)
		}
	}
	return process, parent
}

// isDescendant reports whether a process is below the supervisor.
func isDescendant(process string) bool {
	_, parent := processAndParent(process)
	if parent == strconv.Itoa(os.Getpid()) {
		return true
	}
	return parent != "0" && isDescendant(parent)
}
