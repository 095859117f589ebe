package rules

import (
	"context"
	"fmt"
	"slices"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/spec"
)

// Surroundings are what a checker knows of the work beyond its workspace. With the
// zero value the work is part of no plan, and a rule that reads a tool denies.
type Surroundings struct {
	// Pool returns the connections to outside tools, and Project is where their commands run.
	Pool    func() (*service.Pool, error)
	Project string
	// Catalog has the schemas of the results that rules remember.
	Catalog service.Catalog
	// DryRun passes over a rule once it reads a tool, since made-up arguments have no facts.
	DryRun bool
	// Plans returns the files of the plans that a run is or is beneath. An empty run is the checker's own.
	Plans func(run string) ([]string, error)
	// Parent is the run above the checker's own, if there is one.
	Parent string
}

// outOfScope returns the rules that do not apply to a run's work. The rules' process sees to their tools.
func (w *Checker) outOfScope(o outline, run string) (skip []int, err error) {
	var plans, parentPlans []string
	if w.Plans != nil && slices.ContainsFunc(o.Rules, func(rule Info) bool { return len(rule.AppliesTo.Plans) > 0 }) {
		if plans, err = w.Plans(run); err != nil {
			return nil, fmt.Errorf("find which plan the work is part of: %w", err)
		}
		if w.m.set.Inherited {
			if parentPlans, err = w.Plans(w.Parent); err != nil {
				return nil, fmt.Errorf("find which plan started the work: %w", err)
			}
		}
	}
	for i, rule := range o.Rules {
		judgedAbove := w.m.set.Inherited && rule.AppliesTo.Covers(w.m.set.Profile, parentPlans)
		if judgedAbove || !rule.AppliesTo.Covers(w.m.set.Profile, plans) {
			skip = append(skip, i)
		}
	}
	return skip, nil
}

// ScopedChanges reports whether any rule on changes applies to the checker's own run, and whether any is
// scoped to plans that the run is not within, and so may apply only to a plan beneath it.
func (w *Checker) ScopedChanges(ctx context.Context) (here, beneath bool, err error) {
	o, err := w.m.outline(ctx)
	if err != nil {
		return false, false, err
	}
	skip, err := w.outOfScope(o, "")
	if err != nil {
		return false, false, err
	}
	var plans []string
	if w.Plans != nil && len(skip) > 0 {
		if plans, err = w.Plans(""); err != nil {
			return false, false, fmt.Errorf("find which plan the work is part of: %w", err)
		}
	}
	for i, rule := range o.Rules {
		if !rule.judges("change", "done", "commit") || !rule.AppliesTo.HasProfile(w.m.set.Profile) {
			continue
		}
		if !slices.Contains(skip, i) {
			here = true
		} else if !rule.AppliesTo.Covers(w.m.set.Profile, plans) {
			beneath = true
		}
	}
	return here, beneath, nil
}

// CheckSettings refuses rules that name a profile or read a service that s lacks. The
// first would never apply, and the second would deny every call that it judges.
func CheckSettings(s spec.Spec) error {
	if !s.Rules.Mentions("appliesTo") && !s.Rules.Mentions("readTool") {
		return nil
	}
	listed, _ := List(s.Rules) // whoever uses a set that does not load says why
	for _, rule := range listed {
		if err := s.CheckScope(rule.AppliesTo); err != nil {
			return fmt.Errorf("%s: %w. Edit the rule, or delete it and compile again", fileOf(rule.Name), err)
		}
		for _, tool := range rule.Reads {
			if _, ok := s.Services[serviceOf(tool)]; !ok && rule.AppliesTo.HasProfile(s.Rules.Profile) {
				return fmt.Errorf("%s: it reads %s, and %s has no such service under `tools`", fileOf(rule.Name), tool, spec.ConfigFile)
			}
		}
	}
	return nil
}
