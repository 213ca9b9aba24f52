package box

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// This file finds what is private in the folders of /etc that a box is shown.

var privateNames = []string{
	"*.key", "*.p12", "*.pfx", "*.keytab", "*.password", "*secret*", "*credential*", "private",
	// These certificates are made for the host, and have its name.
	"ssl-cert-snakeoil.pem", "localhost.crt",
	// A browser's policies hold enrolment tokens and the names of internal hosts.
	"policies",
	// These are Maven's master password, PostgreSQL's saved connections and users, and PHP's pools with their variables.
	"settings-security.xml", "pg_service.conf", "user_clusters", "pool.d",
}

// settingsNames are files of NAME=value lines that most hosts leave as they came, and that some put a password in.
var settingsNames = []string{"*.ini", "*.properties", "Renviron*"}

// MavenSettings names the file that Maven refuses if it is empty.
const MavenSettings = "settings.xml"

var (
	secretSetting = regexp.MustCompile(`(?im)^[ \t]*[\w.-]*(password|passwd|_pw|secret|token|license|api_?key)` +
		`[ \t]*=[ \t]*["']?[^\s"']`)
	secretURL     = regexp.MustCompile(`://[^/\s<]+@|[?&]auth=`)
	secretElement = regexp.MustCompile(`(?i)<[\w.-]*(password|passphrase|privateKey|httpHeaders|secret|token)[\w.-]*>`)
	lineComment   = regexp.MustCompile(`(?m)^[ \t]*[#;].*`)
	xmlComment    = regexp.MustCompile(`(?s)<!--.*?-->`)
)

func matches(path string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, filepath.Base(path)) // the patterns are sound
		return matched
	})
}

// holdsCredentials passes over comments, where these files come with examples.
func holdsCredentials(path string) bool {
	comment, secret := lineComment, secretSetting
	if filepath.Base(path) == MavenSettings {
		comment, secret = xmlComment, secretElement
	} else if !matches(path, settingsNames) {
		return false
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return true
	}
	content = comment.ReplaceAll(content, nil)
	return secret.Match(content) || secretURL.Match(content)
}
