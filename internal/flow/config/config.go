// Package config gives a flow its settings. Package spec parses them; this one adds what
// plain data cannot know: the agents and models that there are, the workspace's rules,
// and the hosts that builds on this machine need.
package config

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lapwing/lapwing/internal/connect/agents"
	"github.com/lapwing/lapwing/internal/connect/model/providers"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/policy"
	"github.com/lapwing/lapwing/internal/policy/protect"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// AgentNames lists every agent that has a name.
func AgentNames() []string { return append(agents.Names(), spec.Builtin) }

// Reader reads settings, and knows the names of the agents and the model providers.
func Reader() spec.Reader {
	return spec.Reader{Agents: AgentNames(), Providers: providers.Names()}
}

// Recover comes before each read of the settings in dir, which a command may have changed just as
// Lapwing was killed. If any frozen file was changed, it puts it back, and returns an error so that
// the user learns of that. home is Lapwing's state folder.
func Recover(home, dir string) error {
	undone, err := policy.Recover(home, dir)
	if err != nil || len(undone) == 0 {
		return err
	}
	return fmt.Errorf("a run was killed here while a command had protected files changed, so they have been put back: %s.\n"+
		"What it wrote is in .NAME.refused. Start this run again", text.OneLine(text.Some(undone, len(undone), 5), 400))
}

// read is the one way to the settings and rules that the workspace dir has on disk.
func read(home, dir string, parse func(spec.Reader) (spec.Spec, error)) (spec.Spec, error) {
	if err := Recover(home, dir); err != nil {
		return spec.Spec{}, err
	}
	s, err := parse(Reader())
	if err != nil {
		return s, err
	}
	set, err := rules.Load(s.Dir)
	if err != nil {
		return s, err
	}
	s.Rules = s.Bind(set)
	s.Protect = slices.Concat(s.Protect, policy.ReliedOn(s.Dir, set), protect.ServerGlobs(s.Dir, s.ServerCommands(), s.Editable))
	return s, rules.CheckSettings(s)
}

// Defaults reads the lapwing.yaml and the rules of the workspace dir, which need not have either.
func Defaults(home, dir string) (spec.Spec, error) {
	return read(home, dir, func(r spec.Reader) (spec.Spec, error) { return r.Config(dir) })
}

// ForLoop reads a loop's settings for the workspace dir. path names its spec, and may be empty.
func ForLoop(home, dir, path string, flags []spec.Flag) (spec.Spec, error) {
	return read(home, dir, func(r spec.Reader) (spec.Spec, error) { return r.Load(dir, path, flags) })
}

// ForPlan reads the settings under which a plan, or any other run with no spec, works in dir.
func ForPlan(home, dir string, flags []spec.Flag) (spec.Spec, error) {
	return read(home, dir, func(r spec.Reader) (spec.Spec, error) { return r.ForPlan(dir, flags) })
}

// ForVerify reads the settings by which a change in dir is judged. See [spec.Reader.ForVerify].
func ForVerify(dir, source string, flags []spec.Flag) (spec.Spec, error) {
	return Reader().ForVerify(dir, source, flags)
}

// ForChildLoop returns the settings of a loop that a plan asks for. See [spec.Reader.Loop].
func ForChildLoop(parent spec.Spec, options json.RawMessage) (spec.Spec, error) {
	return Reader().Loop(parent, options)
}

// Markdown returns a spec file that asks for what s does. See [spec.Reader.Markdown].
func Markdown(s spec.Spec) (string, error) { return Reader().Markdown(s) }

// PinReach adds to s the hosts that `default` stands for now, and a survey of the project.
// Commands can edit the files that these are read from, so they are never read again.
func PinReach(s *spec.Spec, host *machine.Host) {
	if !s.Reach.Unconfined && s.Reach.Survey == nil {
		s.Reach.Survey = host.Survey(s.Dir, s.Reach, s.SandboxedCommands())
	}
	if s.DefaultHosts {
		s.Reach.Network.Hosts = append(s.Reach.Network.Hosts, sandbox.DefaultHosts(host.Env, s.Dir)...)
		s.DefaultHosts = false
	}
}

// ProtectNotifyScripts adds the scripts that `notify` runs to what s protects, since they run outside
// the sandbox, and those that its rules run. It is for runs with no gate: a loop finds them along with its gate's scripts.
func ProtectNotifyScripts(ctx context.Context, home string, s *spec.Spec) error {
	commands := append(rules.Commands(s.Rules), notifyCommands(*s)...)
	globs, err := policy.ScriptGlobs(ctx, home, s.Dir, commands)
	if err != nil {
		return fmt.Errorf("find the scripts that notify runs: %w", err)
	}
	s.Protect = slices.Concat(s.Protect, globs)
	ProtectNotifyPrograms(s.Dir, s)
	return nil
}
