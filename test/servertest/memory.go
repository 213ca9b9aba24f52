package servertest

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
)

// Mebibytes reads one of the sizes that the kernel reports for a process, such as VmRSS.
func Mebibytes(pid int, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		panic(err)
	}
	kib, _ := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	return kib / 1024
}
