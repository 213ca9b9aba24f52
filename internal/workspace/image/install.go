package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"parley/internal/gateway/egress"
	"parley/internal/workspace/image/chroot"
	"parley/internal/workspace/sandbox"
)

// installScript keeps packages from starting their services, and leaves neither lists nor downloads behind.
// Slim images lack the folder for manual pages, in which Java's packages insist on making links.
const installScript = `rm -f /usr/sbin/policy-rc.d
printf '#!/bin/sh\nexit 101\n' > /usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d
mkdir -p /usr/share/man/man1
apt install -- "$@"
rm -rf /var/lib/apt/lists/* /var/cache/apt/*`

// installInImage runs the image's own apt. The root is the sandbox's working tree meanwhile.
func (b *Builder) installInImage(ctx context.Context, r Request) error {
	if err := checkApt(r); err != nil {
		return err
	}
	if b.Owner != 0 {
		if err := giveTo(r.root(), b.Owner); err != nil {
			return err
		}
	}
	if err := os.Mkdir(r.boxDir(), 0o700); err != nil {
		return err
	}
	work := sandbox.Spec{Dir: r.boxDir()}.HostFolders().Work
	if err := os.Rename(r.root(), work); err != nil {
		return err
	}
	if err := b.runImagesApt(ctx, r); err != nil {
		return err
	}
	if err := makeSafe(work, b.Limits); err != nil {
		return fmt.Errorf("the image with its packages: %w", err)
	}
	return os.Rename(work, r.root())
}

func checkApt(r Request) error {
	root, err := os.OpenRoot(r.root())
	if err != nil {
		return err
	}
	defer root.Close()
	t := tree{Root: root}
	if !t.hasProgram("/usr/bin/apt-get") || !t.hasProgram("/bin/sh") {
		return errors.New("it has no apt; use an image that is based on Debian or Ubuntu, or that needs no `packages`")
	}
	return nil
}

func (b *Builder) runImagesApt(ctx context.Context, r Request) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	s, err := b.openSession(ctx, r)
	if err != nil {
		return err
	}
	defer s.close()
	s.shell = sandbox.Command{
		Program: self,
		// The turn's folder has the certificates that the server trusts.
		Args: []string{chroot.Verb, s.box.Inside().Turn, "/bin/sh", "-c"},
		Env:  []string{"APT_SETTINGS=" + aptSettings},
	}
	mirrors, err := s.mirrors(ctx)
	if err != nil {
		return err
	}
	// A host must be in both lists, and a private address must be named exactly in both. So the image's sources get no
	// further into a private network than the agent does.
	options := b.Egress
	options.Network = slices.Concat(r.Network, mirrors)
	options.Current = func() (egress.Rules, <-chan struct{}) {
		return egress.Rules{Network: slices.Concat(r.Network, []string{egress.Public})}, nil
	}
	if err := s.allow(ctx, options); err != nil {
		return err
	}
	return s.install(ctx, installScript, r.Packages)
}
