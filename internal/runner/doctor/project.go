package doctor

import (
	"context"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/agents"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/gate/detect"
	"github.com/lapwing/lapwing/internal/machine/state"
	"github.com/lapwing/lapwing/internal/spec"
)

// examineWorkspace gives only a note for the home folder, where people check a new install.
func examineWorkspace(folder state.Folder, dir string) Finding {
	if files.Within(dir, folder.String()) {
		return Note.says("run loops from a project's folder: this one holds the state folder")
	}
	return Finding{OK, dir}
}

// examineGate never fails, since a spec or a flag may bring a gate.
func examineGate(s spec.Spec, env []string) Finding {
	var lines []string
	for _, check := range s.Until {
		lines = append(lines, check.Run)
	}
	if len(lines) > 0 {
		return Finding{OK, strings.Join(lines, "\n")}
	}
	suites, err := detect.Suites(s.Dir, env)
	if err != nil {
		return Note.says("%v", err)
	}
	if len(suites) == 0 {
		return Note.says(`no tests were recognised here; give a run --until "COMMAND"`)
	}
	level := OK
	for _, suite := range suites {
		lines = append(lines, "a run would offer `"+suite.Run+"`")
		if suite.Install != "" {
			level = Note
			lines = append(lines, "first install its dependencies: "+suite.Install)
		}
	}
	return Finding{level, strings.Join(lines, "\n")}
}

func examineAgent(ctx context.Context, host *flow.Host, s spec.Spec) Finding {
	chosen, err := loop.Agent(host, s)
	switch {
	case err != nil:
		return Fail.says("%v", err)
	case chosen.Cmd != "":
		return OK.says("the command `%s`", chosen.Cmd)
	case chosen.Name == spec.Builtin:
		return OK.says("%s, with %s", chosen.Name, chosen.Model)
	}
	run := host.Environment("doctor", s.Dir, s.Reach)
	agent, err := agents.Find(chosen.Name, host.Env)
	if err != nil {
		return Fail.says("%v", err)
	}
	finding := Finding{OK, chosen.Name}
	if err := agent.CheckLogin(ctx, run, chosen.Model); err != nil {
		finding = Fail.says("%v", err)
	}
	var others []string
	for _, other := range agents.Installed(host.Env) {
		if other.Name != chosen.Name {
			others = append(others, other.Name)
		}
	}
	if len(others) > 0 {
		finding.Text += "\nAlso installed, for --agent: " + strings.Join(others, ", ")
	}
	return finding
}
