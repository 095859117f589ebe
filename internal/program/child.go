package program

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/script"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/workspace"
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
func (w World) checker(root string) engine.Tool {
	return engine.Tool{Class: engine.Read, Execute: engine.Func(func(ctx context.Context, _ engine.Attempt, d Draft) (engine.Reply, error) {
		p := Program{World: w, Input: d.Input}
		var grant []string
		var err error
		if d.Source != "" {
			p.Source, err = FromText(d.Source)
		} else {
			p.Source, err = w.Load(root, d.Path)
		}
		if err == nil {
			grant, err = p.Grant(append([]string{}, d.Held...))
		}
		if err == nil {
			err = p.Check(ctx, grant, true)
		}
		if err != nil && ctx.Err() == nil {
			err = &engine.Failure{Code: cmp.Or(engine.FailureCode(err), CodeCheck), Message: err.Error()}
		}
		return engine.Reply{Value: Checked{p.Source, grant}}, err
	})}
}

// Load reads a plan and what it imports, from within root.
func (w World) Load(root, name string) (script.Source, error) {
	return script.Load(path.Clean(name), func(name string) (string, error) {
		file, err := filepath.EvalSymlinks(filepath.Join(root, name))
		hidden := slices.ContainsFunc(w.Hidden, func(hidden string) bool { return strings.HasPrefix(file+"/", hidden+"/") })
		switch {
		case root == "" || errors.Is(err, os.ErrNotExist):
			return "", fmt.Errorf("%s: %w", name, os.ErrNotExist)
		case err != nil:
			return "", err
		case !strings.HasPrefix(file, strings.TrimSuffix(root, "/")+"/") || hidden || workspace.IsSecret(file):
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
