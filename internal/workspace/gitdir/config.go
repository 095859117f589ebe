package gitdir

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/workspace/ignore"
)

// maxIncludes bounds the files that one config file can pull in, cycles included.
const maxIncludes = 32

// config maps "section.key", in lower case, to the last value given.
// Conditional includes are not followed.
type config map[string]string

func userConfig() config {
	c := config{}
	if !isTrue(os.Getenv("GIT_CONFIG_NOSYSTEM")) {
		c.read(cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"))
	}
	if path, set := os.LookupEnv("GIT_CONFIG_GLOBAL"); set {
		c.read(path)
		return c
	}
	c.read(xdgFile("config"))
	c.read(expandHome("~/.gitconfig"))
	return c
}

func (c config) excludes(top string) *ignore.Rules {
	path, set := c["core.excludesfile"]
	if !set {
		path = xdgFile("ignore")
	}
	return ignore.New(isTrue(c["core.ignorecase"])).With("", readText(resolve(top, expandHome(path))))
}

func (c config) read(path string) {
	includes := maxIncludes
	c.include(path, &includes)
}

func (c config) include(path string, includes *int) {
	section := ""
	for line := range strings.Lines(strings.TrimPrefix(readText(path), "\ufeff")) {
		line = strings.TrimSpace(line)
		if header, ok := strings.CutPrefix(line, "["); ok {
			section, line, _ = strings.Cut(header, "]")
		}
		name, value, assigned := strings.Cut(line, "=")
		if value = unquote(value); !assigned {
			name, value = unquote(name), "true"
		}
		key := strings.ToLower(section + "." + strings.TrimSpace(name))
		c[key] = value
		if key == "include.path" && *includes > 0 {
			*includes--
			c.include(resolve(filepath.Dir(path), expandHome(value)), includes)
		}
	}
}

// unquote drops a value's quotes, escapes, comment and surrounding space.
func unquote(raw string) string {
	raw = strings.TrimSpace(raw)
	var value []byte
	quoted, end := false, 0
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(raw):
			i++
			value = append(value, raw[i])
			end = len(value)
		case !quoted && (c == '#' || c == ';'):
			return string(value[:end])
		default:
			value = append(value, c)
			if quoted || c != ' ' && c != '\t' {
				end = len(value)
			}
		}
	}
	return string(value[:end])
}

func isTrue(value string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
}

func xdgFile(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), expandHome("~/.config")), "git", name)
}

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return os.Getenv("HOME") + "/" + rest
	}
	return path
}
