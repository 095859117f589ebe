package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/spec"
)

// settings declares the flags that say what a spec could say. Their values go to
// package spec as typed, so both are read, and complained of, in one way.
type settings struct{ *pflag.FlagSet }

// settingsOf returns a command's flags, which its help lists in the order that they are declared.
func settingsOf(command *cobra.Command) settings {
	command.Flags().SortFlags = false
	return settings{command.Flags()}
}

// setting is the annotation that marks those flags.
const setting = "setting"

func (f settings) mark(name string) { f.Lookup(name).Annotations = map[string][]string{setting: nil} }

func (f settings) one(name, help string) {
	f.String(name, "", help)
	f.mark(name)
}

func (f settings) list(name, help string) {
	f.StringArray(name, nil, help)
	f.mark(name)
}

func (f settings) toggle(name, help string) {
	f.Bool(name, false, help)
	f.mark(name)
}

func (f settings) hide(names ...string) {
	for _, name := range names {
		f.Lookup(name).Hidden = true
	}
}

// keys declares flags that set keys of a spec, with the help that package spec has for those.
func (f settings) keys(names ...string) {
	reader := config.Reader()
	for _, name := range names {
		_, key, found := reader.KeyOf(name)
		switch {
		case !found:
			panic("no key for --" + name)
		case key.Type.Boolean:
			f.toggle(name, keyHelp(key))
		case key.Type.List:
			f.list(name, keyHelp(key))
		default:
			f.one(name, keyHelp(key))
		}
	}
}

func keyHelp(key spec.Key) string {
	switch {
	case key.Type.List:
		return key.Help + "; repeat it for several"
	case key.Default != nil:
		return fmt.Sprintf("%s (default %v)", key.Help, key.Default)
	}
	return key.Help
}

// loop declares all that a loop can be told.
func (f settings) loop() {
	f.agent()
	f.gate()
	f.keys("tasks", "jobs", "issue", "commit", "pr", "watch", "worktree")
}

// gate declares a loop's gate, and what its agent is kept to.
func (f settings) gate() {
	f.keys("until")
	f.budget()
	f.keys("protect", "editable", "writable", "readable", "allow-green", "work-first", "known-failures", "tests-first", "sandbox")
	f.profile()
}

func (f settings) profile() { f.one("profile", "lay the `PROFILE` of that name over lapwing.yaml") }

func (f settings) agent() {
	f.one("prompt", "the task, as `TEXT`")
	f.worker()
}

func (f settings) worker() { f.keys("agent", "agent-cmd", "model") }

func (f settings) budget() {
	f.keys("max-laps", "max-steps", "max-time", "max-tokens", "max-cost", "max-effects")
}

// specFlags returns the settings that were given.
func specFlags(command *cobra.Command) []spec.Flag {
	var flags []spec.Flag
	command.Flags().Visit(func(f *pflag.Flag) {
		if _, ok := f.Annotations[setting]; !ok {
			return
		}
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		flags = append(flags, spec.Flag{Name: f.Name, Values: values})
	})
	return flags
}
