package census

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

// A probe is the files and the environment that bring the runners' probes in.
type probe struct {
	folder    string
	files     map[string]string // by path
	env       []string
	prefixes  map[string]prefix // by variable
	inherited map[string]string // what follows a prefix, where that is not the variable's value
}

// A prefix goes at the front of a list in the environment.
type prefix struct {
	items     []string
	separator string
}

func (p prefix) String() string { return strings.Join(p.items, p.separator) }

// file appends to one of the probe's files, and returns its path.
func (p *probe) file(name, content string) string {
	path := filepath.Join(p.folder, name)
	p.files[path] += content
	return path
}

// prepend puts an item before what a variable lists, once.
func (p *probe) prepend(variable, separator, item string) {
	if items := p.prefixes[variable].items; !slices.Contains(items, item) {
		p.prefixes[variable] = prefix{append(items, item), separator}
	}
}

// installProbes writes every runner's probe, and starts its watcher.
func (t *Taker) installProbes() (err error) {
	t.folder, err = os.MkdirTemp(t.plan.Scratch, "census")
	if err != nil {
		return err
	}
	p := &probe{folder: t.folder, files: map[string]string{}, prefixes: map[string]prefix{}, inherited: map[string]string{}}
	for _, r := range runners {
		if r.probe != nil {
			r.probe(t, p)
		}
		if r.watch == nil {
			continue
		}
		if w := r.watch(t); w != nil {
			t.watchers = append(t.watchers, w)
		}
	}
	for path, content := range p.files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
			return err
		}
	}

	records := filepath.Join(t.folder, "records")
	t.Env = append(p.env, "LAPWING_CENSUS="+records)
	if t.plan.Hidden {
		t.Env = append(t.Env, "LAPWING_HIDDEN=1", "PYTHONDONTWRITEBYTECODE=1")
	}
	if t.plan.KeepGoing {
		t.Env = append(t.Env, "LAPWING_KEEP_GOING=1")
	}
	t.applyPrefixes(p)
	return os.Mkdir(records, 0o700)
}

// applyPrefixes puts prefixes in the environment, and wherever the script would overwrite them.
func (t *Taker) applyPrefixes(p *probe) {
	for _, name := range slices.Sorted(maps.Keys(p.prefixes)) {
		value := p.prefixes[name].String()
		if rest := cmp.Or(p.inherited[name], text.Getenv(t.plan.Env, name)); rest != "" {
			value += p.prefixes[name].separator + rest
		}
		t.Env = append(t.Env, name+"="+value)
	}
	slices.SortFunc(t.command.sets, func(a, b assignment) int { return b.offset - a.offset })
	for _, set := range t.command.sets {
		front, ok := p.prefixes[set.name]
		if !ok || strings.Contains(set.value, "$"+set.name) || strings.Contains(set.value, "${"+set.name) {
			continue
		}
		quoted := text.ShellWord(front.String())
		if set.value != "" {
			quoted += strings.ReplaceAll(front.separator, " ", `\ `)
		}
		t.Script = t.Script[:set.offset] + quoted + t.Script[set.offset:]
	}
}
