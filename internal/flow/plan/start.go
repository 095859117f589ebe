package plan

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/spec"
)

// A Request is a plan as a user gives it.
type Request struct {
	Spec    spec.Spec       // the workspace's settings
	Path    string          // of its file, or else
	Code    string          // what a model wrote in code mode
	Catalog service.Catalog // and the tools that it was offered
	Input   json.RawMessage
	DryRun  bool
	Preview bool
}

// A Checked is a plan that has passed its check, and what it would be granted.
type Checked struct {
	RunInput
	Grant []string
	spec  spec.Spec
}

// RunInput is the input of a top-level plan: the program, and where it came from.
type RunInput struct {
	program.Program
	Flags  []spec.Flag   `json:"flags,omitempty"`
	Notify []spec.Notice `json:"notify,omitempty"`
}

// Check reads a plan, lists the tools that it uses, and type-checks it. No tool
// is called. If only the types are wrong, it still returns what it found.
func Check(ctx context.Context, host *flow.Host, r Request, withInput bool) (c Checked, err error) {
	s := r.Spec
	config.PinReach(&s, host.Host)
	config.PinModels(&s, host.Env)
	c = Checked{spec: s, RunInput: RunInput{Flags: s.Flags, Notify: s.Notify}}
	c.Input = r.Input
	c.World = WorldOf(s)
	c.Rules = s.Rules
	c.DryRun = r.DryRun
	c.Preview = r.Preview
	if _, err := rules.List(c.Rules); err != nil {
		return c, err
	}
	var held []string
	if r.Code != "" {
		c.Catalog = r.Catalog
		held = c.Outside()
		c.OnceScope = program.OnceInWorkspace
		c.Source, err = program.FromText(c.FromCode(r.Code, held))
	} else {
		err = c.fromFile(ctx, host, r.Path)
	}
	if err != nil {
		return c, err
	}
	c.Grant, err = c.Program.Grant(held)
	if err != nil {
		return c, err
	}
	c.Catalog = c.TrimmedCatalog()
	startsLoops := slices.Contains(c.Grant, toolLoop) || slices.Contains(c.Grant, program.ToolSurvey)
	if startsLoops || program.ChangesFiles(c.Grant) {
		if err := config.ProtectNotifyScripts(ctx, host.Home, &s); err != nil {
			return c, err
		}
		c.Protect = s.Protect
	}
	if startsLoops {
		if err := PinSettings(&c.World, s); err != nil {
			return c, err
		}
	}
	if err := c.Check(ctx, host.Cache, c.Grant, withInput); err != nil {
		return c, err
	}
	return c, c.CheckChildren(ctx, host.Cache, c.Grant, map[string]bool{c.Source.Entry: true})
}

func (c *Checked) fromFile(ctx context.Context, host *flow.Host, path string) (err error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Workspace, path)
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return err
	}
	if relative, inside := files.Below(c.Workspace, folder); inside {
		c.Root = c.Workspace
		path = filepath.Join(relative, filepath.Base(path))
	} else {
		c.Root = folder
		path = filepath.Base(path)
	}
	if c.Source, err = c.Load(c.Root, path); err != nil {
		return err
	}
	uses, err := program.Uses(c.Source)
	if err != nil {
		return err
	}
	c.Catalog, err = program.Discover(ctx, host, c.spec.Dir, c.spec.Services, append([]string{}, uses...))
	return err
}

var (
	callsModel = regexp.MustCompile(`import\s*\{[^}]*\b(infer|agent|audit|bootstrap)\b[^}]*\}\s*from\s*.lapwing`)
	namesModel = regexp.MustCompile(`[{,]\s*(model|review)\s*[:,}(]`)
)

// NeedsWorktree reports whether the plan's loops are to work side by side. The caller must then call InWorktree.
func (c Checked) NeedsWorktree() bool {
	return c.spec.Jobs > 0 && slices.Contains(c.Grant, toolLoop) && !c.DryRun && c.Root != ""
}

// InWorktree returns the plan as it is to run in the worktree of its run's branch, with a merge queue.
func (c Checked) InWorktree(workspace string) Checked {
	c.Workspace = workspace
	c.Jobs = c.spec.Jobs
	c.Grant = slices.Concat(c.Grant, loop.PlanGrant)
	return c
}

// Start describes a run of the plan. A plan that plainly needs the workspace's
// model is refused without one, before it gets halfway.
func (c Checked) Start(host *flow.Host) (engine.Start, error) {
	s := c.spec
	source := strings.Join(slices.Collect(maps.Values(c.Source.Files)), "\n")
	if !c.DryRun && c.Root != "" && callsModel.MatchString(source) && !namesModel.MatchString(source) {
		if err := config.CheckModels(&s, s.Agent, host.Env); err != nil {
			return engine.Start{}, err
		}
	}
	budget := program.Budget(s.Budget)
	delete(budget, engine.Laps)
	start, err := c.RunInput.Start(c.grant(), budget)
	start.Approvers = s.Approvers
	return start, err
}

func (c Checked) grant() []string {
	if c.Preview {
		return append(slices.Clip(c.Grant), program.ToolCopy)
	}
	return c.Grant
}

// Start describes a run of p.
func (p RunInput) Start(grant []string, budget engine.Budget) (engine.Start, error) {
	start, err := p.Program.Start(grant, budget)
	if err != nil {
		return start, err
	}
	p.World = p.Within(grant)
	start.Input, err = json.Marshal(p)
	return start, err
}

// InputOf returns the input of a run that is a plan.
func InputOf(start engine.Start) (p RunInput, err error) {
	err = json.Unmarshal(start.Input, &p)
	return p, err
}

// Repair returns the input with which a failed plan goes on: its files as they are
// now, checked, and the model of lapwing.yaml or of flags. Its input, its tools
// and its sandbox stay as they were pinned, so it can use no more than it could.
func Repair(ctx context.Context, host *flow.Host, start engine.Start, flags []spec.Flag) (json.RawMessage, error) {
	p, err := InputOf(start)
	if err != nil {
		return nil, err
	}
	if p.Root != "" {
		if p.Source, err = p.Load(p.Root, p.Source.Entry); err != nil {
			return nil, err
		}
	}
	grant, err := p.Grant(start.Grant)
	if engine.FailureCode(err) == engine.CodeDenied {
		return nil, errors.New(strings.Replace(err.Error(), "the run above it lacks", "this run was not granted; a repair cannot add to that", 1))
	} else if err != nil {
		return nil, err
	}
	if err := p.Check(ctx, host.Cache, grant, true); err != nil {
		return nil, err
	}
	p.Held = grant
	p.Flags = spec.Override(p.Flags, flags)
	s, err := config.ForPlan(host.Home, p.Project, p.Flags)
	if err != nil {
		return nil, err
	}
	config.PinModels(&s, host.Env)
	p.Models = config.Choices(s, s.Agent)
	p.Facts = s.Models
	return json.Marshal(p)
}
