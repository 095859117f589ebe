package runner

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/flow/plan"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/spec"
)

// Checked says what a sound plan, spec or lapwing.yaml would let a run do. It is what `check --json` prints.
type Checked struct {
	File     string        `json:"file"`
	Tools    []CheckedTool `json:"tools"`
	Builtins []string      `json:"builtins,omitempty"`
}

// A CheckedTool is an outside tool that a run could call.
type CheckedTool struct {
	Name         string       `json:"name"`
	Class        engine.Class `json:"class"`
	Irreversible bool         `json:"irreversible"`
	Approval     bool         `json:"approval"`
}

func checkedTools(catalog service.Catalog) []CheckedTool {
	all := []CheckedTool{}
	for _, t := range catalog.Tools {
		all = append(all, CheckedTool{t.Name, cmp.Or(t.Class, "opaque"), t.Class.Irreversible(), t.Approval})
	}
	return all
}

// CheckConfig reads the lapwing.yaml that req names, and lists the tools of its services.
func (r *Runner) CheckConfig(ctx context.Context, req Request) (Checked, error) {
	if _, err := os.Stat(req.Path); err != nil {
		return Checked{}, refuse(err)
	}
	dir := filepath.Dir(files.From(req.Dir, req.Path))
	s, err := r.PlanSettings(dir, req.Flags)
	if err != nil {
		return Checked{}, err
	}
	catalog, err := program.Discover(ctx, r.Host, dir, s.Services, nil)
	return Checked{File: req.Path, Tools: checkedTools(catalog)}, refuse(err)
}

// CheckSpec reads a spec, and says on what terms its loop would work.
func (r *Runner) CheckSpec(ctx context.Context, req Request) (Checked, error) {
	s, err := config.ForLoop(r.Host.Home, req.Dir, req.Path, req.Flags)
	if err != nil {
		return Checked{}, refuse(err)
	}
	start, err := loop.Start(ctx, r.Host, s, req.Dir)
	if err != nil {
		return Checked{}, refuse(err)
	}
	settings := flows.Of(start.Flow).Settings(r.Host, start)
	report.PrintWork(settings, start.Budget, r.say)
	return Checked{File: req.Path, Tools: checkedTools(settings.Catalog)}, nil
}

// CheckPlan type-checks a plan, and writes the types that an editor needs for it.
func (r *Runner) CheckPlan(ctx context.Context, req Request) (Checked, error) {
	p, err := r.PlanRequest(req)
	if err != nil {
		return Checked{}, err
	}
	checked, err := plan.Check(ctx, r.Host, p, req.Input != nil)
	// A plan that does not check yet is the one that needs completion most.
	unwritten := r.writeTypes(ctx, p.Spec, checked)
	if err != nil {
		return Checked{}, refusePlan(err)
	}
	if unwritten != nil {
		r.warn("The types for your editor were not written: %v", unwritten)
	}
	return Checked{File: req.Path, Tools: checkedTools(checked.Catalog.Only(checked.Grant)), Builtins: checked.Builtins(checked.Grant)}, nil
}

// writeTypes puts the declarations of every tool where an editor resolves "lapwing".
func (r *Runner) writeTypes(ctx context.Context, s spec.Spec, checked plan.Checked) error {
	if checked.Source.Entry == "" {
		return nil
	}
	catalog, err := program.Discover(ctx, r.Host, s.Dir, s.Services, nil)
	if err != nil {
		return err
	}
	world := checked.World
	world.Catalog = catalog
	return world.EditorLibrary(r.Host.Cache).Write(checked.Root)
}
