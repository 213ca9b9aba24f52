package box

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestBOX8TURN9OnlyProgramsConfigurationIsShown(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	etc := Real(t.TempDir())[0]
	type file struct {
		name, content string
		mode          os.FileMode
		shown         bool
	}
	const server = "<server><password>swordfish</password></server>"
	files := []file{
		{"fonts/conf.d/a.conf", "", 0o644, true},
		{"mime.types", "", 0o644, true},
		{"java-17/security/java.security", "", 0o644, true},
		{"java-17/management/management.properties", "# password=example\nx.password.file=/a\n", 0o644, true},
		{"php/8.2/cli/php.ini", "; a://u:p@h\nmysqli.default_pw =\nb_pw = \"\"\nmemory_limit = 1G\n", 0o644, true},
		{"maven/settings.xml", "<settings><!--\n" + server + "\n--></settings>", 0o644, true},
		{"ssl/certs/ca-certificates.crt", "", 0o644, true},

		{"maven/own/settings.xml", "<settings><!-- a -->" + server + "<!-- b --></settings>", 0o644, false},
		{"maven/mirror/settings.xml", "<url>https://me:swordfish@repo.example</url>", 0o644, false},
		{"php/8.2/fpm/php.ini", "mysqli.default_pw = \"swordfish\"\n", 0o644, false},
		{"php/8.2/fpm/pool.d/www.conf", "", 0o644, false},
		{"java-17/net.properties", "http.proxyPassword=swordfish", 0o644, false},
		{"java-17/management/jmxremote.password", "", 0o644, false},
		{"chromium/policies/managed/a.json", "", 0o644, false},
		{"fonts/local.conf", "", 0o640, false},
		{"timezone", "", 0o600, false},
		{"ssl/certs/ssl-cert-snakeoil.pem", "", 0o644, false},
	}
	for name := range strings.FieldsSeq(`shadow passwd ssh/ssh_config ssl/private/a machine-id hostname hosts resolv.conf
		npmrc pip.conf gitconfig apt/auth.conf apt/sources.list environment profile parley/parley.yaml shop/database.yml`) {
		files = append(files, file{name, "", 0o644, false})
	}
	for _, f := range files {
		path := filepath.Join(etc, f.name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(f.content), f.mode); err != nil {
			t.Fatal(err)
		}
	}
	system := findSystem(etc)
	for _, f := range files {
		holds := func(path string) bool { return strings.HasPrefix(filepath.Join(etc, f.name)+"/", path+"/") }
		shown := slices.ContainsFunc(system.Shown, holds) && !slices.ContainsFunc(system.Withheld, holds)
		if shown != f.shown {
			t.Errorf("%s: shown is %v", f.name, shown)
		}
	}
}
