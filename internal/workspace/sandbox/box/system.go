package box

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// systemFolders hold the host's programs. /usr is first, since the others may be links into it.
var systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"}

// configuration has patterns for what the host's programs need of /etc. It is a list of what is shown, and not of what
// is hidden, since /etc also holds the passwords of whatever else the host runs. Package managers' own settings, such
// as npmrc, pip.conf, gitconfig and apt, are left out: they commonly hold credentials, and their programs do without.
var configuration = slices.Concat(
	// The system, and its libraries.
	[]string{"alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "ld-musl-*.path", "shells"},
	[]string{"os-release", "debian_version", "lsb-release", "redhat-release", "fedora-release", "alpine-release"},
	[]string{"protocols", "services", "rpc", "netconfig", "gai.conf", "localtime", "timezone", "locale.alias"},
	// Certificates, with none of the private keys beside them.
	[]string{"ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies", "gnutls/config"},
	[]string{"pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf", "pki/ca-trust", "pki/java"},
	// Files, text and terminals.
	[]string{"mime.types", "magic", "magic.mime", "terminfo", "inputrc", "vim", "emacs", "manpath.config", "groff"},
	[]string{"xml", "sgml", "texmf", "papersize", "ghostscript", "ImageMagick-*", "libreoffice"},
	// Browsers and graphics.
	[]string{"fonts", "chromium", "chromium.d", "chromium-browser", "firefox", "firefox-esr"},
	[]string{"gtk-*", "glvnd", "vulkan", "OpenCL"},
	// Languages and their tools.
	[]string{"java", "java-*", "jvm", "maven", "ant", "ant.conf", "groovy", "scala*", "python2*", "python3*", "pypy*"},
	[]string{"perl", "php", "php.ini", "php.d", "php[0-9]*", "R", "mono", "dotnet", "julia", "octave*", "ocamlfind.conf"},
	[]string{"gdb", "clang*", "postgresql-common"},
)

// HostSystem is what a confined program gets of the host's files.
type HostSystem struct {
	// Shown are folders and files. The system folders come before what is in /etc.
	Shown []string
	// Withheld are inside those, and must stay unreadable. They have no links in their paths.
	Withheld []string
	// Small has the content of those in Shown that are small, are behind no link, and have nothing withheld.
	Small map[string][]HostEntry
}

// systemLife is how long a look at the host holds. What is installed on the host shows after that, in new boxes.
const systemLife = time.Minute

var lastSystem struct {
	sync.Mutex
	HostSystem
	at time.Time
}

// System is what ordinary tools need of the host, less what names or authenticates the host.
func System() HostSystem {
	lastSystem.Lock()
	defer lastSystem.Unlock()
	if time.Since(lastSystem.at) > systemLife {
		lastSystem.HostSystem = findSystem("/etc")
		lastSystem.at = time.Now()
	}
	return lastSystem.HostSystem
}

func findSystem(etc string) HostSystem {
	system := HostSystem{Shown: slices.Clone(systemFolders), Small: map[string][]HostEntry{}}
	for _, pattern := range configuration {
		paths, _ := filepath.Glob(filepath.Join(etc, pattern)) // the patterns are sound
		for _, path := range paths {
			system.add(path)
		}
	}
	return system
}

func (s *HostSystem) add(path string) {
	source, err := filepath.EvalSymlinks(path)
	if err != nil {
		return
	}
	withheld := privateFiles(source)
	if slices.Contains(withheld, source) {
		return
	}
	s.Shown = append(s.Shown, path)
	s.Withheld = append(s.Withheld, withheld...)
	if source != path || len(withheld) > 0 {
		return
	}
	if entries, err := readSmall(path); err == nil {
		s.Small[path] = entries
	}
}

// privateFiles passes over links, which lead only to what a box has anyway.
func privateFiles(top string) (found []string) {
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Type() == fs.ModeSymlink || !isPrivate(path)) {
			return nil
		}
		found = append(found, path)
		if entry != nil && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return found
}

func isPrivate(path string) bool {
	info, err := os.Lstat(path)
	switch {
	case err != nil || matches(path, privateNames):
		return true
	case info.IsDir():
		return info.Mode()&0o005 != 0o005
	default:
		return !info.Mode().IsRegular() || info.Mode()&0o004 == 0 || holdsCredentials(path)
	}
}
