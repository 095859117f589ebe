package machine

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// MissedSecrets says which of the things that were withheld from the project's files a failed command lacked.
func (h *Environment) MissedSecrets(r *Sandbox, script, output string) (reasons []string) {
	if len(r.withheld) == 0 {
		return nil
	}
	script += h.scriptsIn(script)
	for _, w := range r.withheld {
		reasons = append(reasons, w.blame(script, output))
	}
	return distinct(reasons)
}

// BlankedIn returns the file in which the sandbox's commands find a variable blanked, if there is one.
func (r *Sandbox) BlankedIn(variable string) string {
	for _, w := range r.withheld {
		if slices.Contains(w.variables, variable) {
			return w.name
		}
	}
	return ""
}

// blame says that a command failed for want of what was withheld, if its script or its output shows that.
func (w withholding) blame(script, output string) string {
	name := literal(filepath.Base(w.name))
	lines := regexp.MustCompile(`(?m)^(.*[^\w.\n])?`+name+`([^\w.\n].*)?$`).FindAllString(output, -1) // not the .env of process.env
	cannotChange := func(line string) bool { return mountBusy().MatchString(line) || writeRefused().MatchString(line) }
	isEmptied := len(w.variables) == 0 && !isDotenv(w.name) && workspace.IsSecret(w.name)
	switch shown := text.OneLine(w.name, 300); {
	case filepath.IsAbs(w.name) && len(w.variables) == 0: // it is not the project's
		return ""
	case slices.ContainsFunc(lines, cannotChange):
		return fmt.Sprintf("it could not change %s, which holds secrets; let it and the agent have that file with `writable: [%[1]s]`", shown)
	case isEmptied && slices.ContainsFunc(lines, failureLine().MatchString):
		return fmt.Sprintf("it found %s without its secrets; let it and the agent read them with `readable: [%[1]s]`", shown)
	}
	return w.reason(func(variable string) bool {
		return misses(variable, script, output) || failsOn(variable, output)
	})
}

// reason says that a command lacked those of the variables that it needs, if there are any.
func (w withholding) reason(needs func(variable string) bool) string {
	lacked := slices.DeleteFunc(slices.Clone(w.variables), func(variable string) bool { return !needs(variable) })
	if len(lacked) == 0 {
		return ""
	}
	return fmt.Sprintf("it needs %s, which it found blanked in %s; let it and the agent read that file's secrets with `readable: [%[2]s]`",
		text.Some(lacked, len(lacked), 3), text.OneLine(w.name, 300))
}

var failureLine = lazy.Regexp(`(?i)^(E|>) |assert|error|exception|panic|fail|invalid|missing|required|empty|expected|need|\bno\b|_test\.go:`)

// failsOn reports whether output names a variable on a line that tells of a failure.
func failsOn(variable, output string) bool {
	return slices.ContainsFunc(linesNaming(variable, output), failureLine().MatchString)
}
