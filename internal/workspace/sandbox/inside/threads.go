package inside

import (
	"runtime"
	"sync"
)

// startThreads must come before the program starts. The program may use up the sandbox's limit on processes, and Go
// dies when it cannot start a thread.
//
// Go needs one thread for the orders, and one that is idle whenever a system call blocks. It does not count a thread
// that is still on its way to rest, so two more are spare.
func startThreads() {
	const threads = 4
	var locked, unlocked sync.WaitGroup
	locked.Add(threads)
	for range threads {
		unlocked.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	unlocked.Wait()
}
