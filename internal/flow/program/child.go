package program

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/cache"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text"
)

// CodeCheck is the code of a call for a child plan that does not check.
const CodeCheck = "check"

// A Draft is a child plan as its parent gives it: a file, or source.
type Draft struct {
	Path   string          `json:"path,omitempty"` // from the parent's Root
	Source string          `json:"source,omitempty"`
	Input  json.RawMessage `json:"input,omitempty"`
	Held   []string        `json:"held"` // the most that it may be granted
}

// A Checked is a Draft that has passed.
type Checked struct {
	Source script.Source `json:"source"`
	Grant  []string      `json:"grant"`
}

// checker returns the tool that checks the child plans of a run.
func (w World) checker(passed *cache.Cache, root string) engine.Tool {
	return engine.Tool{Class: engine.Read, Execute: engine.Func(func(ctx context.Context, _ engine.Attempt, d Draft) (engine.Reply, error) {
		checked, err := w.checkDraft(ctx, passed, root, d)
		if err != nil && ctx.Err() == nil {
			err = &engine.Failure{Code: cmp.Or(engine.FailureCode(err), CodeCheck), Message: err.Error()}
		}
		return engine.Reply{Value: checked}, err
	})}
}

func (w World) checkDraft(ctx context.Context, passed *cache.Cache, root string, d Draft) (_ Checked, err error) {
	p := Program{World: w, Input: d.Input}
	if d.Source != "" {
		p.Source, err = FromText(d.Source)
	} else {
		p.Source, err = w.Load(root, d.Path)
	}
	if err != nil {
		return Checked{}, err
	}
	grant, err := p.Grant(append([]string{}, d.Held...))
	if err != nil {
		return Checked{}, err
	}
	return Checked{p.Source, grant}, p.Check(ctx, passed, grant, true)
}

var childPath = regexp.MustCompile(`(?m)^(?:[^/\n]|/[^/*])*?\bplan\(\s*["']([^"'\n]+\.ts)["']`)

// children lists the child plans that p names outright. One that does not exist yet may be the plan's to write.
func (p Program) children() (names []string) {
	for _, file := range slices.Sorted(maps.Keys(p.Source.Files)) {
		for _, match := range childPath.FindAllStringSubmatch(p.Source.Files[file], -1) {
			name := path.Join(path.Dir(p.Source.Entry), match[1])
			if _, missing := os.Stat(filepath.Join(p.Root, name)); missing == nil && p.Root != "" {
				names = append(names, name)
			}
		}
	}
	return names
}

// Bundle returns the files of p, of its children and of its input, for a folder of their own.
func (p Program) Bundle(entry, input string) (map[string]string, error) {
	files := maps.Clone(p.Source.Files)
	todo := p.children()
	for len(todo) > 0 {
		child, name := p, todo[0]
		if _, seen := files[name]; !seen {
			var err error
			if child.Source, err = p.Load(p.Root, name); err != nil {
				return nil, err
			}
			maps.Insert(files, maps.All(child.Source.Files))
			todo = append(todo, child.children()...)
		}
		todo = todo[1:]
	}
	bundle := map[string]string{entry: p.Source.Files[p.Source.Entry]}
	for name, content := range files {
		local, _ := filepath.Rel(path.Dir(p.Source.Entry), name)
		if name == p.Source.Entry {
			continue
		} else if !filepath.IsLocal(local) || local == entry {
			return nil, fmt.Errorf("it needs %s, which is outside its folder or has the name that it would be saved under; move that file", name)
		}
		bundle[local] = content
	}
	if len(p.Input) > 0 {
		bundle[input] = string(p.Input) + "\n"
	}
	return bundle, nil
}

// CheckChildren checks, ahead of time, the child plans that p names outright.
func (p Program) CheckChildren(ctx context.Context, passed *cache.Cache, grant []string, seen map[string]bool) (err error) {
	for _, name := range p.children() {
		child := Program{World: p.World, Root: p.Root}
		if seen[name] {
			continue
		}
		seen[name] = true
		if child.Source, err = p.Load(p.Root, name); err != nil {
			return err
		}
		own, err := child.Grant(grant)
		if engine.FailureCode(err) == engine.CodeDenied {
			continue // the plan is told so, and may be ready for that
		}
		if err != nil {
			return err
		}
		if err := child.Check(ctx, passed, own, false); err != nil {
			return err
		}
		if err := child.CheckChildren(ctx, passed, own, seen); err != nil {
			return err
		}
	}
	return nil
}

// Load reads a plan and what it imports, from within root.
func (w World) Load(root, name string) (script.Source, error) {
	return script.Load(path.Clean(name), func(name string) (string, error) {
		file, err := filepath.EvalSymlinks(filepath.Join(root, name))
		hidden := slices.ContainsFunc(w.Hidden, func(hidden string) bool { return files.Within(hidden, file) })
		switch {
		case root == "" || errors.Is(err, os.ErrNotExist):
			return "", fmt.Errorf("%s: %w", name, os.ErrNotExist)
		case err != nil:
			return "", err
		case file == root || !files.Within(root, file) || hidden || workspace.IsSecret(file):
			return "", fmt.Errorf("%s: a plan's files must be inside %s, and hold no credentials", name, root)
		}
		return text.ReadFile(file, name)
	})
}

// FromText makes a plan of source that a model wrote. It can import only "lapwing".
func FromText(source string) (script.Source, error) {
	const name = "plan.ts"
	if len(source) > text.MaxFile {
		return script.Source{}, errors.New("the plan is larger than the limit of 1 MiB")
	}
	return script.Load(name, func(file string) (string, error) {
		if file != name {
			return "", fmt.Errorf("%s: %w", file, os.ErrNotExist)
		}
		return source, nil
	})
}
