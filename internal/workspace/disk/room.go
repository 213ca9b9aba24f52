package disk

import "math"

// Room is how many bytes a folder's disk can take before it is Low. It is negative on one that is.
func Room(dir string) int64 {
	space := SpaceOf(dir)()
	if space.Total == 0 {
		// The disk tells nothing, so only a write can.
		return math.MaxInt64
	}
	return space.Free - space.Reserve()
}
