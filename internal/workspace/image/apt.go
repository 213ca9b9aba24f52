package image

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"parley/internal/domain/recipe"
)

func checkNames(packages []string) error {
	for _, name := range packages {
		if !recipe.IsPackageName(name) {
			return fmt.Errorf("%.100q is not a package's name; write it like postgresql or redis=5:7.0.15-1", name)
		}
	}
	return nil
}

// aptSettings hold for every run of apt. A machine's hooks and proxies would not work in a sandbox, which has one user.
const aptSettings = `#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear Acquire::http::Proxy;
#clear Acquire::https::Proxy;
#clear Acquire::http::Proxy-Auto-Detect;
#clear Acquire::https::Proxy-Auto-Detect;
APT::Sandbox::User "root";
APT::Cmd::Pattern-Only "true";
APT::Install-Recommends "false";
APT::Get::Assume-Yes "true";
Acquire::Languages "none";
Acquire::Retries "1";
Dpkg::Use-Pty "false";
Dpkg::Options { "--force-confold"; "--force-unsafe-io"; };
quiet "1";
`

// aptPrelude begins each script. Its function "apt" is apt-get with the settings, which come in a variable.
const aptPrelude = `set -e
export APT_CONFIG="$TMPDIR/apt.conf" DEBIAN_FRONTEND=noninteractive
printf '%sAcquire::https::CaInfo "%s";\n' "$APT_SETTINGS" "$SSL_CERT_FILE" > "$APT_CONFIG"
unset JAVA_TOOL_OPTIONS
apt() { apt-get -c "$APT_CONFIG" "$@"; }
`

// listSources prints the address of each of apt's sources. A source may be a file that lists mirrors.
const listSources = `apt update --print-uris > "$TMPDIR/sources"
cat "$TMPDIR/sources"
sed -n "s,^'mirror+file:\(.*\)/InRelease'.*,\1,p" "$TMPDIR/sources" | while read -r list; do
	while [ "$list" != "${list%/*}" ] && [ ! -f "$list" ]; do list=${list%/*}; done
	sed '/^#/d' "$list" || true
done`

// updateLists goes on after a failure, since the packages may all come from the sources that did answer.
const updateLists = `exec 2>&1
apt update || true
`

// mirrors lists the hosts of apt's sources, as entries of a network.
func (s *session) mirrors(ctx context.Context) ([]string, error) {
	output, err := s.output(ctx, listSources)
	if err != nil {
		return nil, fmt.Errorf("read apt's sources: %w", err)
	}
	var entries []string
	for word := range strings.FieldsSeq(output) {
		address, err := url.Parse(strings.TrimPrefix(strings.Trim(word, "'"), "mirror+"))
		isWeb := err == nil && (address.Scheme == "http" || address.Scheme == "https")
		if isWeb && !strings.Contains(address.Host, "*") {
			entries = append(entries, entriesFor(address)...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(entries))), nil
}

// entriesFor always gives a port, since a bare word may have a meaning of its own in a network.
func entriesFor(mirror *url.URL) []string {
	if mirror.Port() != "" {
		return []string{mirror.Host}
	}
	// A mirror may redirect from one to the other.
	return []string{mirror.Host + ":80", mirror.Host + ":443"}
}

// install runs a script that ends in an install. Its output goes to the log, and apt's own errors into the error.
func (s *session) install(ctx context.Context, script string, packages []string) error {
	var causes []string
	err := s.run(ctx, updateLists+script, packages, func(output io.Reader) (err error) {
		causes, err = copyLog(s.log, output)
		return err
	})
	if _, failed := errors.AsType[scriptError](err); !failed {
		return err
	}
	if len(causes) > 0 {
		err = errors.New(strings.Join(causes, "; "))
	}
	if refused := s.refusedHosts(); len(refused) > 0 {
		return fmt.Errorf("%w; apt was refused %s, which the agent's `network` can allow", err, strings.Join(refused, ", "))
	}
	return err
}

// copyLog copies apt's output up to a limit, and returns the last errors in it.
func copyLog(log io.Writer, output io.Reader) (causes []string, err error) {
	const maxLog, maxCauses = 4 << 20, 3
	lines := bufio.NewReader(output)
	var previous string
	logged := 0
	for {
		line, _, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return causes[max(len(causes)-maxCauses, 0):], nil
		}
		if err != nil {
			return nil, err
		}
		logged += len(line) + 1
		if logged > maxLog {
			continue
		}
		fmt.Fprintf(log, "%s\n", line)
		// dpkg puts the cause of a package's failure on the line after the package's name.
		if strings.HasPrefix(previous, "dpkg: error processing") {
			causes = append(causes, previous+string(line))
		}
		previous = string(line)
		if cause, ok := strings.CutPrefix(previous, "E: "); ok {
			causes = append(causes, cause)
		}
	}
}
