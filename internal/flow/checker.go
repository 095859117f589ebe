package flow

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/policy"
	"github.com/lapwing/lapwing/internal/policy/rules"
)

// checker returns what judges a run by its policy's rules, with the host's tools and runs at hand.
func (h *Host) checker(run string, p policy.Policy, env *machine.Environment) *rules.Checker {
	checker := p.Checker(env)
	checker.Pool = func() (*service.Pool, error) { return h.Services, nil }
	checker.Parent = run[:max(strings.LastIndexByte(run, '/'), 0)]
	known := &sync.Map{}
	checker.Plans = func(judged string) ([]string, error) { return h.plansAbove(cmp.Or(judged, run), known) }
	return checker
}

// plansAbove returns the files of the plans that a run is, or is beneath. known holds the answers so far, by run.
func (h *Host) plansAbove(run string, known *sync.Map) (plans []string, err error) {
	if found, ok := known.Load(run); ok {
		return found.([]string), nil
	}
	if at := strings.LastIndexByte(run, '/'); at >= 0 {
		if plans, err = h.plansAbove(run[:at], known); err != nil {
			return nil, err
		}
	}
	start, err := h.Runs.StartOf(run)
	if errors.Is(err, journal.ErrNotFound) { // work that is judged outside any run
		return plans, nil
	} else if err != nil {
		return nil, err
	}
	// Only a plan that was loaded from a file has a root.
	var in struct {
		Workspace, Project, Root string
		Source                   struct{ Entry string }
	}
	_ = json.Unmarshal(start.Input, &in) // other flows' inputs have other shapes
	if in.Root != "" && in.Source.Entry != "" {
		for _, top := range []string{in.Workspace, in.Project} { // the first may be a worktree or a copy
			if file, inside := files.Below(top, filepath.Join(in.Root, in.Source.Entry)); inside {
				plans = append(slices.Clip(plans), file)
			}
		}
	}
	known.Store(run, plans)
	return plans, nil
}
