package protect

import (
	"maps"
	"path"
	"slices"

	"github.com/lapwing/lapwing/internal/text"
)

func summarize(p Pins, l *inventory) (lines []string) {
	groups := map[string][]string{}
	for _, file := range slices.Sorted(maps.Keys(l.Files)) {
		groups[l.Files[file]] = append(groups[l.Files[file]], file)
	}
	for _, a := range l.Areas {
		if a.Version == "" && len(a.Files) > 0 && (a.Why != whyRunner || isRunner(path.Base(a.Path))) {
			groups[a.Why] = append(groups[a.Why], a.Name)
		}
	}
	groups["editable"] = p.Editable
	for _, glob := range p.Protect {
		matches := slices.ContainsFunc(groups[whyAsked], func(file string) bool { return covers([]string{glob}, file) })
		if !matches && !isForPythonImport(glob, p.Protect) {
			groups["unmatched"] = append(groups["unmatched"], glob)
		}
	}
	for _, group := range [][2]string{
		{whyConfig, "runner configuration"}, {whyMixed, "test settings in"}, {whyScript, "used by the gate"},
		{whyRunner, "installed runner"}, {whySpec, "spec"}, {whyRules, "rules"}, {whyLapwing, "Lapwing's configuration"},
		{whyAgent, "agents' settings"}, {whyGit, "git"}, {whyAsked, "by request"}, {"unmatched", "by request, but nothing matches"}, {"editable", "editable"},
	} {
		if names := groups[group[0]]; len(names) > 0 {
			lines = append(lines, text.OneLine(group[1]+": "+text.Some(names, len(names), 4), 300))
		}
	}
	return lines
}
