package sequence

import (
	"cmp"
	"errors"
	"os"
)

func examples(f *os.File, name string, err error) {
	_ = cmp.Or(name, "default")
	_ = errors.Join(f.Sync(), f.Close())

	_ = cmp.Or(err, f.Sync())      // want "does not stop"
	_ = errors.Join(err, f.Sync()) // want "even after a failure"
}
