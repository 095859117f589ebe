package do

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/model/providers"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/flow/plan"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/machine/tools"
	"github.com/lapwing/lapwing/internal/spec/library"
	"github.com/lapwing/lapwing/internal/text"
)

// A Draft is a plan that type-checks.
type Draft struct {
	program.Checked
	Hash string `json:"hash"`
	File string `json:"file"` // where a person can read it
}

// plan has the task done by a plan: written, checked, tried, reviewed, approved, and only then run.
func (b *bootstrap) plan(h CheckedHarness) (o engine.Outcome, err error) {
	source, chosen := h.Plan.Source, b.Entry != ""
	var d Draft
	vouched := chosen
	err = b.retryOnObjection("no plan was accepted", func(objected string) (err error) {
		if objected != "" && chosen {
			return cmp.Or(b.fail(engine.Error, "the plan of "+b.Entry+" cannot be used: "+objected), errors.New("mend it, and run it again"))
		} else if objected != "" || source.Entry == "" {
			words, err := b.consult(StepWrite, h.Plan.World, b.writePrompt(h, source, objected))
			source = (script.Source{Entry: library.PlanFile, Files: map[string]string{library.PlanFile: lastBlock(words)}})
			if err != nil {
				return err
			}
		}
		for voided := ""; ; voided = d.Hash {
			if d, err = check[Draft](b, StepCheck, program.ToolLay, draftArgs{source, h.Plan.Input, h.Grant}); err != nil || chosen {
				return err
			}
			if vouched, err = b.reviewAndApprove(h, d, voided); err != nil {
				return err
			}
			// What runs is d, whatever its file now says. But whoever edited that wants something else.
			if source, err = check[script.Source](b, "reread", program.ToolReread, d.Source); err != nil || hash(source) == d.Hash {
				return err
			}
		}
	})
	if err != nil {
		return o, err
	}
	start, err := h.start(d, allowance(h.Harness, engine.Budget{engine.Steps: {Max: program.Steps, Default: true}}), false)
	if err != nil {
		return o, err
	}
	if !chosen && h.hasEffects(d) {
		start.KeepsList, start.ListFrom = true, b.signed
		start.Grant = slices.Concat(start.Grant, b.held([]string{program.ToolCopy}))
	}
	o, err = b.work(start)
	if o.Cause == engine.Verified && !vouched {
		o.Cause, o.Detail = engine.Completed, "the plan ran to its end, and passed a verify that only models have read"
	}
	return o, err
}

// reviewAndApprove tries a draft, has it reviewed, and reports whether a person approved it too.
// voided is the hash of a draft that was edited after its approval.
func (b *bootstrap) reviewAndApprove(h CheckedHarness, d Draft, voided string) (approved bool, err error) {
	tried, err := b.try(h, d)
	if err != nil {
		return false, err
	}
	review, err := b.review(h, d, tried)
	risks := h.risks(d)
	if err != nil || len(risks) == 0 {
		return false, err
	}
	request := fmt.Sprintf("run plan %.12s? It %s.", d.Hash, strings.Join(risks, "; it "))
	if voided != "" {
		request += fmt.Sprintf("\nThe approval of plan %.12s does not hold for it: the file was changed after that was asked for.", voided)
	}
	return true, b.approve("approve-"+d.Hash, "the plan", text.Sections(
		request, h.Describe(),
		tried.forPerson(),
		"The reviewer, a model, found it sound:\n"+text.Quote(text.Tail(review, 1500)),
		"The plan, which is also in "+d.File+":\n"+text.Quote(listing(d.Source, h.Plan.Input))), tried.list)
}

// review has an agent that never saw the author's reasoning attack a draft.
func (b *bootstrap) review(h CheckedHarness, d Draft, tried trial) (string, error) {
	world := h.Plan.World
	if s, _ := plan.Settings(world); s.Review != nil && providers.IsName(s.Review.Agent.Model) {
		world.Models = config.Choices(s, s.Review.Agent)
	}
	for n := 1; ; n++ {
		words, err := b.consult(StepReview, world, b.reviewPrompt(h, d, tried))
		switch sound, given := loop.ReadVerdict(words); {
		case err != nil, sound:
			return words, err
		case given:
			return "", objection{engine.Error, "a reviewer refuted it:\n" + text.Tail(words, 4000)}
		case n%2 == 0:
			if err := b.fail(engine.Error, "the plan's reviewer gave no verdict"); err != nil {
				return "", err
			}
		}
	}
}

// risks says what a draft may do that no snapshot would undo, or that a person must vouch for.
func (h CheckedHarness) risks(d Draft) (risks []string) {
	if effects := h.Plan.Catalog.Only(d.Grant).Irreversible(); len(effects) > 0 {
		risks = append(risks, "may call "+strings.Join(effects, ", ")+", which cannot be undone")
	}
	if slices.Contains(d.Grant, tools.Shell) && (len(h.Hosts)+len(h.Outside) > 0 || h.Plan.Reach.Unconfined) {
		risks = append(risks, "runs commands that reach beyond the workspace")
	}
	if slices.Contains(h.Plan.Builtins(d.Grant), program.UseLoop) {
		risks = append(risks, "runs loops whose gates a model wrote")
	}
	return risks
}

func (h CheckedHarness) start(d Draft, budget engine.Budget, dry bool) (engine.Start, error) {
	p := *h.Plan
	p.Source = d.Source
	p.DryRun = dry
	p.Rehearse = dry
	return p.Start(d.Grant, budget)
}

func hash(source script.Source) string {
	encoded, _ := json.Marshal(source) // strings always encode, and keys are sorted
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

// listing is all of a plan, for a reader.
func listing(source script.Source, input json.RawMessage) string {
	all := source.Files[source.Entry]
	for _, name := range slices.Sorted(maps.Keys(source.Files)) {
		if name != source.Entry {
			all += "\n// ---- " + name + "\n" + source.Files[name]
		}
	}
	if len(input) > 0 {
		all += "\n// Its input: " + string(input)
	}
	return strings.TrimSpace(all)
}

type draftArgs struct {
	Source script.Source   `json:"source"`
	Input  json.RawMessage `json:"input,omitempty"`
	Held   []string        `json:"held"`
}

// saveDraft type-checks a plan, and puts it where a person can read it and no agent can.
func (x executor) saveDraft(ctx context.Context, args draftArgs) (Draft, error) {
	dir, err := x.env.Fresh("plan")
	if err != nil {
		return Draft{}, err
	}
	for name, content := range args.Source.Files {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return Draft{}, err
		}
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			return Draft{}, err
		}
	}
	checked, err := x.checkPlan(ctx, dir, args)
	if errors.Is(err, script.ErrNoChecker) || err != nil && ctx.Err() != nil { // no fault of the plan's
		return Draft{}, err
	}
	if err != nil {
		return Draft{}, &engine.Failure{Code: program.CodeCheck, Message: "it does not check:\n" + err.Error()}
	}
	return Draft{Checked: checked, Hash: hash(checked.Source), File: filepath.Join(dir, checked.Source.Entry)}, nil
}

// checkPlan loads the plan in dir, and checks its types and what it uses.
func (x executor) checkPlan(ctx context.Context, dir string, args draftArgs) (program.Checked, error) {
	source, err := x.Load(dir, args.Source.Entry)
	if err != nil {
		return program.Checked{}, err
	}
	p := program.Program{World: x.World, Source: source, Input: args.Input}
	grant, err := p.Grant(args.Held)
	if err != nil {
		return program.Checked{}, errors.New(strings.Replace(err.Error(), "the run above it lacks", "is not in the harness", 1))
	}
	return program.Checked{Source: source, Grant: grant}, p.Check(ctx, x.host.Cache, grant, true)
}

// reread returns a plan as its files now have it, or as it was if they are gone.
func (x executor) reread(_ context.Context, was script.Source) (script.Source, error) {
	dir := x.env.Scratch("plan")
	if _, err := os.Stat(filepath.Join(dir, was.Entry)); errors.Is(err, fs.ErrNotExist) {
		return was, nil
	}
	now, err := x.Load(dir, was.Entry)
	if err != nil {
		err = fmt.Errorf("the plan was changed after its approval, and no longer loads: %w", err)
	}
	return now, err
}
