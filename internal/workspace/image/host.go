package image

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"parley/internal/workspace/sandbox"
)

// Host says where a machine keeps apt's configuration and dpkg's database.
type Host struct{ AptDir, DpkgDir string }

// ThisHost has Debian's folders.
var ThisHost = Host{AptDir: "/etc/apt", DpkgDir: "/var/lib/dpkg"}

var errNoApt = errors.New("this machine has no apt, which `packages` needs without an image; " +
	"add `image: debian:stable-slim`, or install the packages on the machine and remove `packages`")

// installed is what a host has.
type installed struct {
	// names has each way of asking for a package that is there: by name, with its version, or by what it provides.
	names  map[string]bool
	digest string
}

func (h Host) installed(ctx context.Context) (installed, error) {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return installed{}, errNoApt
	}
	const format = "${db:Status-Status}\t${binary:Package}\t${Package}\t${Version}\t${Provides}\n"
	output, err := exec.CommandContext(ctx, "dpkg-query", "--admindir", h.DpkgDir, "-W", "-f", format).Output()
	if err != nil {
		return installed{}, fmt.Errorf("list this machine's packages: %w", err)
	}
	has := installed{names: map[string]bool{}, digest: fmt.Sprintf("sha256:%x", sha256.Sum256(output))}
	for line := range strings.Lines(string(output)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(fields) != 5 || fields[0] != "installed" {
			continue
		}
		withArchitecture, name, version, provides := fields[1], fields[2], fields[3], fields[4]
		has.names[withArchitecture] = true
		has.names[name] = true
		has.names[name+"="+version] = true
		for provided := range strings.SplitSeq(provides, ", ") {
			name, _, _ := strings.Cut(provided, " ")
			has.names[name] = true
		}
	}
	return has, nil
}

// settings has apt read the host's sources and status, and keep all that it writes in the folder work.
func (h Host) settings(work string) string {
	const format = `Dir::Etc "%[1]s";
Dir::State::status "%[2]s/status";
Dir::State "%[3]s";
Dir::State::lists "%[3]s/lists";
Dir::Cache "%[3]s";
Dir::Cache::archives "%[3]s/archives";
Dir::Log "%[3]s";
Debug::NoLocking "true";
`
	return aptSettings + fmt.Sprintf(format, h.AptDir, h.DpkgDir, work)
}

const (
	downloadScript = `mkdir -p archives/partial
apt install --download-only -- "$@"`
	// contentScript prints one tar archive for each package.
	contentScript = `for deb in archives/*.deb; do
	if [ -e "$deb" ]; then dpkg-deb --fsys-tarfile "$deb"; fi
done`
	// postinstScript prints the scripts that would set the packages up. Not every package has one.
	postinstScript = `for deb in archives/*.deb; do dpkg-deb --info "$deb" postinst 2>/dev/null || true; done`
)

// buildOnHost fills the root with the files of the packages that the host lacks.
func (b *Builder) buildOnHost(ctx context.Context, r Request) (Built, error) {
	has, err := b.Host.installed(ctx)
	if err != nil {
		return Built{}, err
	}
	missing := slices.DeleteFunc(slices.Clone(r.Packages), func(name string) bool { return has.names[name] })
	built := Built{Digest: has.digest, OverHost: true, Empty: len(missing) == 0}
	if built.Empty {
		fmt.Fprintln(r.Log, "This machine has all the packages.")
		return built, nil
	}
	if err := b.addPackages(ctx, r, missing); err != nil {
		return Built{}, fmt.Errorf("install packages: %w", err)
	}
	return built, nil
}

func (b *Builder) addPackages(ctx context.Context, r Request, packages []string) error {
	s, err := b.openSession(ctx, r, b.Host.AptDir, b.Host.DpkgDir)
	if err != nil {
		return err
	}
	defer s.close()
	settings := b.Host.settings(s.box.Inside().Work)
	s.shell = sandbox.Command{Program: "/bin/bash", Args: []string{"-c"}, Env: []string{"APT_SETTINGS=" + settings}}
	if err := s.box.MakeFolder(ctx, sandbox.Work, "lists/partial"); err != nil {
		return err
	}
	mirrors, err := s.mirrors(ctx)
	if err != nil {
		return err
	}
	// The host's sources are the owner's choice, so they may have private addresses.
	options := b.Egress
	options.Network = slices.Concat(r.Network, mirrors)
	if err := s.allow(ctx, options); err != nil {
		return err
	}
	if err := s.install(ctx, downloadScript, packages); err != nil {
		return err
	}

	u, err := b.newUnpacker(r.root())
	if err != nil {
		return err
	}
	defer u.Close()
	u.overHost = true
	err = s.run(ctx, contentScript, nil, func(output io.Reader) error { return unpackEach(ctx, u, output) })
	if err != nil {
		return err
	}
	scripts, err := s.output(ctx, postinstScript)
	if err != nil {
		return err
	}
	return u.linkAlternatives(alternativesIn(scripts))
}

// unpackEach unpacks tar archives that follow each other, with any number of empty blocks between them.
func unpackEach(ctx context.Context, u *unpacker, stream io.Reader) error {
	archives := bufio.NewReader(stream)
	empty := make([]byte, 512)
	for {
		block, err := archives.Peek(len(empty))
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case bytes.Equal(block, empty):
			_, err = archives.Discard(len(empty))
		default:
			err = u.unpack(ctx, archives)
		}
		if err != nil {
			return err
		}
	}
}
