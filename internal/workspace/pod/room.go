package pod

import (
	"os"
	"path/filepath"
	"strconv"

	"parley/internal/workspace/sandbox"
)

// roomFor is about the disk space that a box's files take as it opens.
func roomFor(spec sandbox.Spec) int64 {
	if spec.Base == "" {
		return roomOf(spec.Dir)
	}
	return roomOfBase(spec.Base) + roomOf(spec.Dir)
}

func roomOf(dir string) (bytes int64) {
	const block = 4 << 10
	for _, size := range lasting(dir).CapturedSizes() {
		bytes += size + block
	}
	return bytes
}

// roomFile is beside a base's folders, and goes with them. It spares each Pod's start the list of the base's files.
const roomFile = "room"

func roomOfBase(base string) int64 {
	path := filepath.Join(base, roomFile)
	noted, _ := os.ReadFile(path) // the first Pod finds none
	bytes, _ := strconv.ParseInt(string(noted), 10, 64)
	// A list that could not be read gives 0 too.
	if bytes == 0 {
		bytes = roomOf(base)
		_ = os.WriteFile(path, []byte(strconv.FormatInt(bytes, 10)), 0o600) // the next Pod works it out again
	}
	return bytes
}
