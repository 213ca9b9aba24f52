//go:build !windows

package cli

import "os"

// interpretEscapes has nothing to do where every terminal does that.
func interpretEscapes(*os.File) {}
