package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/text"
)

// A mixedFile holds settings that a build needs, such as its mirror, and may
// hold credentials too. Commands get a copy without the credentials.
type mixedFile struct {
	path string
	// variable, given the copy's path after flag, makes the tool read the copy
	// under back ends that cannot put it in the original's place.
	variable, flag string
}

func mixedFiles(env []string) []mixedFile {
	at := userDirsIn(env)
	return []mixedFile{
		{path: under(at.config, "git/config")},
		{path: at.or("GIT_CONFIG_GLOBAL", under(at.home, ".gitconfig")), variable: "GIT_CONFIG_GLOBAL"},
		{path: at.npmrc(), variable: "NPM_CONFIG_USERCONFIG"},
		{path: under(at.home, ".yarnrc")},
		{path: under(at.home, ".yarnrc.yml")},
		{path: under(at.home, ".bunfig.toml")},
		{path: under(at.config, "pnpm/rc")},
		{path: under(at.config, "pip/pip.conf"), variable: "PIP_CONFIG_FILE"},
		{path: under(at.home, ".pip/pip.conf"), variable: "PIP_CONFIG_FILE"},
		{path: at.or("PIP_CONFIG_FILE", ""), variable: "PIP_CONFIG_FILE"},
		{path: at.or("UV_CONFIG_FILE", under(at.config, "uv/uv.toml")), variable: "UV_CONFIG_FILE"},
		{path: at.goEnvFile(), variable: "GOENV"},
		{path: under(at.cargo(), "config.toml")},
		{path: under(at.cargo(), "config")},
		{path: under(at.home, ".m2/settings.xml"), variable: "MAVEN_ARGS", flag: "--settings"},
		{path: under(at.gradle(), "gradle.properties")},
		{path: under(at.config, "mise/config.toml")},
		{path: under(at.home, ".bazelrc")},
	}
}

var (
	secretSetting = regexp.MustCompile(`(?im)^[^\n=<#]*(token|password|smtppass|secret|_auth|authident|api_?key|extraheader)"?[ \t]*[=:].*\n?` +
		`|^.*signing_?key"?[ \t]*[=:].{120,}\n?` + // a short one only names a key
		`|^.*(_authToken|_password)"? ".*\n?` + // as Yarn 1 writes them
		`|(?s:<servers>.*?</servers>|<password>.*?</password>)`)
	splitOrMatched = regexp.MustCompile(`[\s*\[\\]`)
	urlLogin       = regexp.MustCompile(`(https?://)[^/\s"',]+@|(://)[^/\s"':]*:[^/\s"']*@`)
)

// Redact removes the credentials from a configuration file.
func Redact(config string) string { return CutSecrets(secretSetting.ReplaceAllString(config, "")) }

// CutSecrets removes logins from the URLs in s, and whatever else in it is plainly a secret.
func CutSecrets(s string) string {
	s = stripPasswords(s)
	for _, secret := range text.SecretsWithin(s) {
		if len(secret) >= text.MinSecret {
			s = strings.ReplaceAll(s, secret, "")
		} else {
			s = strings.ReplaceAll(s, "="+secret, "=") // a short one may stand elsewhere as an ordinary word
		}
	}
	return s
}

// stripPasswords removes the login from URLs that have a secret in it. In an
// http URL even a lone user name is usually a token.
func stripPasswords(s string) string {
	if !strings.Contains(s, "@") {
		return s
	}
	return urlLogin.ReplaceAllString(s, "$1$2")
}

// redactFiles puts substitutes in place of the policy's redacted files, and of each
// mixed file that has a credential in it, unless the policy names that.
func (l *launch) redactFiles() error {
	p := l.box.policy
	for path, content := range p.Redacted {
		path = files.Real(path)
		if l.layout.at(path) == hidden {
			content = ""
		}
		if err := l.substitute(path, content); err != nil {
			return err
		}
	}
	var named []string
	for _, path := range p.absolute(p.Readable, p.Writable) {
		named = append(named, files.Real(path))
	}
	for _, f := range mixedFiles(l.config.Env) {
		path := files.Real(f.path)
		config := readText(f.path)
		clean := Redact(config)
		if clean == config || l.layout.at(path) == hidden && l.substitutes[path] == "" || slices.Contains(named, path) {
			continue
		}
		if err := l.substitute(path, clean); err != nil {
			return err
		}
		switch {
		case f.flag != "":
			l.addOptions(f.variable, f.flag, asOneWord(l.substitutes[path]))
		case f.variable != "":
			l.setEnv(f.variable + "=" + l.substitutes[path])
		}
	}
	return nil
}

// asOneWord returns a path for a variable that a script expands without quotes, as Maven's does.
// The shell would split it at white space, but does not split what a pattern matches.
func asOneWord(path string) string { return splitOrMatched.ReplaceAllString(path, "?") }

// substitute hides the file at a real path, and has commands find content there instead.
func (l *launch) substitute(path, content string) error {
	folder, err := l.grantPrivate("settings/"+nameFor(path), readOnly)
	if err != nil {
		return err
	}
	substitute := filepath.Join(folder, filepath.Base(path))
	l.layout[path] = hidden
	l.substitutes[path] = substitute
	if exists(substitute) && readText(substitute) == content { // a new time would make build tools run again
		return nil
	}
	return os.WriteFile(substitute, []byte(content), 0o600)
}
