package holder

import (
	"errors"
	"os"
	"strconv"
	"syscall"
	"time"
)

const (
	// pathOnly has O_PATH, which package syscall lacks.
	pathOnly = 0x200000 | syscall.O_DIRECTORY | syscall.O_CLOEXEC
	harmless = syscall.MS_NOSUID | syscall.MS_NODEV
)

func bind(source, target string, flags uintptr) error {
	if err := makeMountPoint(source, target); err != nil {
		return err
	}
	return syscall.Mount(source, target, "", syscall.MS_BIND|flags, "")
}

func bindReadOnly(source, target string) error {
	if err := bind(source, target, 0); err != nil {
		return err
	}
	var mounted syscall.Statfs_t
	if err := syscall.Statfs(target, &mounted); err != nil {
		return err
	}
	// The kernel refuses to clear a flag that the host has set.
	locked := uintptr(mounted.Flags) & syscall.MS_NOEXEC
	return syscall.Mount("", target, "", syscall.MS_REMOUNT|syscall.MS_BIND|syscall.MS_RDONLY|harmless|locked, "")
}

// overlayOptions make the layers' format the same for every user, whatever the kernel's defaults are.
const overlayOptions = "userxattr,index=off,metacopy=off,xino=off"

func merge(target, top, bottom string) error {
	return withLayers(target, []string{top, bottom}, func(layers []string) error {
		options := overlayOptions + ",lowerdir=" + layers[0] + ":" + layers[1]
		return syscall.Mount("overlay", target, "overlay", harmless|syscall.MS_RDONLY, options)
	})
}

// overlay mounts with `volatile`, since an unmount would otherwise wait for all that anyone has written to the upper
// layer's disk. The kernel then refuses a work folder that has been used before.
func overlay(target, lower, upper, work string) error {
	return withLayers(target, []string{lower, upper, work}, func(layers []string) error {
		options := overlayOptions + ",volatile,lowerdir=" + layers[0] + ",upperdir=" + layers[1] + ",workdir=" + layers[2]
		return syscall.Mount("overlay", target, "overlay", harmless, options)
	})
}

// withLayers names the folders by descriptors. Their own paths may hold commas and colons, and would show inside.
func withLayers(target string, folders []string, mount func(layers []string) error) error {
	if err := makeFolder(target); err != nil {
		return err
	}
	var layers []string
	for _, folder := range folders {
		fd, err := syscall.Open(folder, pathOnly, 0)
		if err != nil {
			return &os.PathError{Op: "open", Path: folder, Err: err}
		}
		defer syscall.Close(fd)
		layers = append(layers, "/proc/self/fd/"+strconv.Itoa(fd))
	}
	return mount(layers)
}

// unmountOverlays waits until nothing uses the writable overlays, so that they are gone before the lock is.
func (b *builder) unmountOverlays() {
	for _, target := range b.overlays {
		for errors.Is(syscall.Unmount(target, 0), syscall.EBUSY) {
			time.Sleep(time.Millisecond)
		}
	}
}
