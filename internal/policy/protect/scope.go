package protect

import (
	"slices"
	"strings"
	"sync"

	"github.com/lapwing/lapwing/internal/spec"
)

// A Scope says what is frozen for work that has no gate: the files that configure Lapwing
// and agents, and those that the user names. A test runner's configuration is not.
type Scope struct {
	Protect  []string `json:"protect,omitempty"`
	Editable []string `json:"editable,omitempty"`
	Dotenv   bool     `json:"dotenv,omitempty"` // as in Config
	// ConfigFileOnly narrows it to lapwing.yaml, and the globs in Programs, for the code of the servers that it names.
	ConfigFileOnly bool     `json:"config_file_only,omitempty"`
	Programs       []string `json:"programs,omitempty"`
}

// alwaysFrozen returns the indexes of the rules that do not depend on a gate.
var alwaysFrozen = sync.OnceValue(func() (indexes []int) {
	for i, r := range rules {
		if r.why == whyLapwing || r.why == whyRules || r.why == whyAgent {
			indexes = append(indexes, i)
		}
	}
	return indexes
})

// AlwaysFrozen lists the files and folders that are frozen with or without a gate, as
// .gitignore would: a name that starts with a slash is at the top, and the others are at any depth.
// Agents' settings in subfolders are not listed, since no such name could spare fixtures.
func AlwaysFrozen() (names []string) {
	for _, i := range alwaysFrozen() {
		if rules[i].sparesFixtures {
			continue
		}
		for _, p := range rulePatterns()[i] {
			name := strings.TrimSuffix(strings.Join(p.names, "/"), "/**/*")
			if p.rooted {
				name = "/" + name
			} else if strings.Contains(name, "/") {
				name = "**/" + name
			}
			names = append(names, name)
		}
	}
	return names
}

// Freezes reports whether a file is frozen. It goes by the path alone, and follows no link.
func (s Scope) Freezes(file string) bool {
	if s.ConfigFileOnly {
		return (file == spec.ConfigFile || covers(s.Programs, file)) && !covers(s.Editable, file)
	}
	pins := Pins{Config: Config{Protect: s.Protect, Editable: s.Editable, Dotenv: s.Dotenv}}
	r := matcher{Pins: pins, active: alwaysFrozen()}.ruleFor(file)
	return r.restriction == frozen && r.why != whyRunner
}

// IsEditable reports whether the user has unfrozen a path.
func (s Scope) IsEditable(path string) bool { return covers(s.Editable, path) }

// fixedPaths lists the frozen files and folders that take no search to find. Most do not exist.
func (s Scope) fixedPaths() []string {
	paths := []string{spec.ConfigFile}
	for _, glob := range slices.Concat(s.Programs, s.Protect) {
		if folder := strings.TrimSuffix(glob, "/**"); folder != "." && !strings.ContainsAny(folder, "*?[{\\") {
			paths = append(paths, folder)
		}
	}
	if !s.ConfigFileOnly {
		for _, name := range AlwaysFrozen() {
			paths = append(paths, strings.TrimLeft(name, "*/"))
		}
		if s.Dotenv {
			paths = append(paths, ".env")
		}
	}
	return slices.DeleteFunc(paths, s.IsEditable)
}
