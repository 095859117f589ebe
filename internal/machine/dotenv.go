package machine

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// isDotenv reports whether a path is that of a file of variables, and not of an example of one.
func isDotenv(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return files.MatchesAny([]string{".env*", "*.env", ".dev.vars"}, name) && workspace.IsSecret(name)
}

// knownSecrets returns those of the user's variables, of the workspace's .env files and of any that
// `readable` names, so that a test which prints one does not put it in a prompt or the journal.
func (h *Environment) knownSecrets() *text.Secrets {
	env := slices.Clone(h.Env)
	var blanked []string
	for _, path := range slices.Concat(matchesIn(h.Dir, ".env*"), h.Reach.Readable) {
		if !isDotenv(path) {
			continue
		}
		env = append(env, ReadDotenv(path)...)
		source, _ := text.ReadFile(path, path) // one that cannot be read is withheld whole
		for _, line := range dotenvLines(source) {
			if line.name != "" && !isHarmless(line.name, sandbox.CutSecrets(line.value)) {
				blanked = append(blanked, line.name+"="+line.value)
			}
		}
	}
	return text.SecretsIn(env, blanked...)
}

// ReadDotenv returns the variables in a .env file, or none if it cannot be read.
func ReadDotenv(path string) (env []string) {
	source, _ := text.ReadFile(path, filepath.Base(path))
	values, _ := godotenv.Unmarshal(source) // it returns what it read before any error
	for name, value := range values {
		env = append(env, name+"="+value)
	}
	return env
}

// dotenvStatement matches a line, or an assignment whose quotes span several. Its groups are
// a comment's mark, all that comes before the value, the name, and the value.
//
// Each loader of these files has a dialect, and a parser's map would lose what tells them apart.
var dotenvStatement = lazy.Regexp(`(?m)^(?:([ \t]*#+)?([ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*(?:=|: )[ \t]*)` +
	`("(?:\\.|[^"\\])*"|'[^']*'|` + "`[^`]*`" + `|[^\n]*?)(?:[ \t]+#.*|[ \t]*)|.*)$\n?`)

// A dotenvLine is one match of dotenvStatement. It has no name unless it is an assignment.
type dotenvLine struct {
	text, head, name, value string
	commented               bool
}

func dotenvLines(source string) (lines []dotenvLine) {
	for _, m := range dotenvStatement().FindAllStringSubmatch(source, -1) {
		lines = append(lines, dotenvLine{text: m[0], commented: m[1] != "", head: m[1] + m[2], name: m[3], value: strings.Trim(m[4], "\"'`")})
	}
	return lines
}

const blankedNotice = "# Lapwing has blanked the secrets in this copy of the file, which cannot be changed.\n"

// samplesBeside returns the text of the examples that a .env file may have been copied from.
func samplesBeside(path string) (samples string) {
	for _, name := range []string{".env.example", ".env.sample", ".env.template", ".env.dist", ".env.defaults", "example.env", "sample.env"} {
		sample, _ := files.Read(files.OpenNoLink, filepath.Join(filepath.Dir(path), name), text.MaxFile) // a link could lead to the file itself
		samples += "\n" + string(sample)
	}
	return samples
}

// plainAssignment matches one that has a byte for each character.
var plainAssignment = lazy.Regexp(`\w{2}[ \t]*[=:][ -~]{4}`)

// decodeDotenv returns a .env file's text, unless it mixes encodings, as when one shell has appended to
// what another wrote. No reading of such a file shows all of its secrets.
func decodeDotenv(content string) (source string, ok bool) {
	source, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	isUTF16 := strings.HasPrefix(content, "\xff\xfe") || strings.HasPrefix(content, "\xfe\xff")
	isMixed := strings.ContainsRune(source, 0) || isUTF16 && plainAssignment().MatchString(content)
	return withoutCR(source), err == nil && !isMixed
}

// redactDotenv returns a .env file without its secrets, and the names of the variables that lost
// something. Values and lines that the text public also has, as an example does, are no secret.
// The result is content itself if that has none.
func redactDotenv(content, public string) (clean string, names []string) {
	source, ok := decodeDotenv(content)
	if !ok {
		return "", nil
	}
	public = withoutCR(public)

	known := map[string]bool{}
	for _, line := range dotenvLines(public) {
		known[line.identity()] = true
	}
	var out strings.Builder
	for _, line := range dotenvLines(source) {
		shown := line.text
		if !known[line.identity()] {
			shown = line.blanked()
		}
		if shown != line.text && shown != "" && !line.commented {
			names = append(names, line.name)
		}
		out.WriteString(shown)
	}
	if out.String() == source {
		return content, nil
	}
	return blankedNotice + out.String(), names
}

// identity is the same for two lines that say the same, however they are quoted and spaced.
func (l dotenvLine) identity() string {
	if l.name == "" {
		return strings.TrimSpace(l.text)
	}
	return l.name + "=" + l.value
}

func (l dotenvLine) blanked() string {
	looksSecret := func(s string) bool { return holdsToken(s) || text.HoldsKey(s) || sandbox.CutSecrets(s) != s }
	if l.name == "" { // a comment, a line of shell, or a part of a key that has no quotes
		if looksSecret(l.text) {
			return ""
		}
		return l.text
	}
	clean := sandbox.CutSecrets(l.value)
	switch rest := strings.Replace(l.text[len(l.head):], l.value, "", 1); {
	case holdsToken(l.name): // the last line of such a key
		return ""
	case !isHarmless(l.name, clean):
		return l.head + "\n"
	case looksSecret(rest):
		return l.head + clean + "\n"
	}
	return l.head + strings.Replace(l.text[len(l.head):], l.value, clean, 1)
}
