package compile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/agent"
	"github.com/lapwing/lapwing/internal/flow/compile/plain"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/policy/prose"
	"github.com/lapwing/lapwing/internal/text"
)

// Name is the flow's name in the journal.
const Name = "rules"

// version changes only if the flow's calls are renamed or regrouped.
const version = 1

const (
	toolPlain = "rules.plain"
	toolTry   = "rules.try"
	toolKeep  = "rules.keep"
)

// Grant is all that a run of the flow may call. None of it changes the workspace.
var Grant = slices.Concat(agent.Reader, []string{toolPlain, toolTry, toolKeep})

// An Input is sentences to compile. The world's catalog holds the tools that they
// may speak of, which the run cannot call. With no models, only plain ones compile.
type Input struct {
	World     program.World `json:"world"`
	Sentences []Sentence    `json:"sentences"`
	// Task, if set, has only the sentences that bear on it compiled, and the result kept for later tasks.
	Task string `json:"task,omitempty"`
}

// Start describes a run of the flow, whose output is an Output.
func (in Input) Start(budget engine.Budget) (engine.Start, error) {
	in.World.Catalog = service.Catalog{Tools: in.World.Catalog.Tools}
	in.World.Loops = program.Loops{}
	in.World.DryRun = false
	input, err := json.Marshal(in)
	return engine.Start{Flow: Name, Title: "Compile " + text.Count(len(in.Sentences), "sentence"), Workspace: in.World.Workspace, Input: input, Grant: Grant, Budget: budget}, err
}

// Key is the same for two inputs if a run of one can stand for a run of the other.
func (in Input) Key() string {
	parts := []any{in.World.Workspace}
	for _, s := range in.Sentences {
		parts = append(parts, idOf(s))
	}
	for _, m := range in.World.Models {
		parts = append(parts, m.Name)
	}
	return prose.Digest(parts...)
}

// Flow returns the flow, with its calls carried out on host.
func Flow(host *flow.Host) engine.Flow {
	return engine.Flow{Version: version, Run: play, Tools: func(run string, start engine.Start) (engine.Toolbox, error) {
		var in Input
		err := json.Unmarshal(start.Input, &in)
		world, _ := in.World.Within(Grant).At(host, start.Grant, "")
		env := host.NewEnvironment(run, world.Needs(start.Grant))
		toolbox := world.Toolbox(host, env, "")
		project := &Project{Dir: in.World.Workspace, Tools: in.World.Catalog.Tools, Checker: env.Checker}
		toolbox.Tools[toolPlain] = engine.Plain(engine.Read, func(ctx context.Context, _ struct{}) (Output, error) {
			return Plainly(ctx, project, in.Sentences)
		})
		toolbox.Tools[toolTry] = engine.Plain(engine.Read, project.try)
		toolbox.Tools[toolKeep] = engine.Plain(engine.Local, func(_ context.Context, out Output) (any, error) {
			return nil, KeptFor(host, in.World).add(out)
		})
		return toolbox, err
	}}
}

const (
	rounds = 3  // that an author has for a sentence
	batch  = 20 // sentences for one author, or one adversary
	atOnce = 4  // calls
)

// A job is a sentence that needs a model, and how far it has got.
type job struct {
	Sentence
	number  int // by which models know it
	entry   *Entry
	draft   *plain.Draft
	attacks *plain.Examples // the adversary's, which every later draft must pass too
	trouble string          // with the latest draft
	verdict candidateResult

	gap       string          // what the draft leaves unchecked
	outgrown  *plain.Examples // the adversary's for an earlier draft, which it must now complete
	coveredBy *job            // whose rule is said to enforce this sentence too
}

func (j *job) candidate(attacks *plain.Examples) candidate {
	draft := *j.draft
	if attacks != nil {
		draft.Examples = draft.With(*attacks)
	}
	return candidate{Name: nameOf(j.Sentence), Source: render(j.Sentence, draft), Examples: &draft.Examples, Attacks: j.attacks}
}

func (j *job) sound() bool { return j.draft != nil && j.trouble == "" }

type compiler struct {
	run *engine.Run
	Input
	out  Output
	jobs []*job
}

func play(r *engine.Run) (_ engine.Outcome, err error) {
	c := &compiler{run: r}
	if err := r.Input(&c.Input); err != nil {
		return engine.Outcome{}, err
	}
	c.out, err = engine.Do[Output](r, engine.Call{Name: "plain", Tool: toolPlain, Args: struct{}{}, Free: true})
	if err != nil {
		return engine.Outcome{}, err
	}
	err = c.withModel()
	if c.Task != "" && !errors.Is(err, engine.ErrStopped) && slices.Contains(r.Granted(), toolKeep) {
		// If they cannot be kept, the next task only compiles them again.
		_, unkept := engine.Do[any](r, engine.Call{Name: "keep", Tool: toolKeep, Args: c.out, Free: true, Final: true})
		if errors.Is(unkept, engine.ErrStopped) {
			err = unkept
		}
	}
	end := engine.Outcome{State: engine.Succeeded, Cause: engine.Completed, Detail: text.Count(len(c.out.Files), "rule")}
	switch {
	case errors.Is(err, engine.ErrStopped):
		return engine.Outcome{}, err
	case err != nil:
		end = engine.Outcome{State: engine.Failed, Cause: engine.Error, Detail: err.Error()}
	case r.ID() == engine.TopID(r.ID()):
		end.Detail += ", which `lapwing rules compile` puts in the workspace"
	}
	end.Output, err = json.Marshal(c.out)
	return end, err
}

// withModel gives each sentence that is left its rounds. An error ends them all, and loses no rule that was kept.
func (c *compiler) withModel() error {
	var open []*job
	for i := range c.out.Entries {
		if entry := &c.out.Entries[i]; entry.Status == NeedsModel && len(c.World.Models) > 0 {
			open = append(open, &job{Sentence: c.Sentences[i], number: i + 1, entry: entry})
		}
	}
	open, err := c.choose(open)
	c.jobs = open
	for round := 1; round <= rounds && len(open) > 0 && err == nil; round++ {
		err = c.round(fmt.Sprint("round/", round), open)
		for _, j := range open {
			if j.sound() && j.attacks != nil && j.verdict.Kind != "" {
				c.out.keep(j.entry, j.candidate(j.attacks), j.verdict)
				j.entry.Model = c.World.Models[0].Name
				if j.gap != "" {
					j.entry.Status = Partial
					j.entry.Why = strings.TrimSuffix(j.gap+"; "+j.verdict.Gap, "; ")
				}
			} else if j.entry.Status == NeedsModel && j.trouble != "" {
				j.entry.Why = "no rule has passed: " + text.OneLine(j.trouble, 300)
			}
		}
		for _, j := range those(c.jobs, func(j *job) bool { return j.coveredBy != nil }) {
			c.cover(j)
		}
		open = those(c.jobs, func(j *job) bool { return j.entry.Status == NeedsModel && j.coveredBy == nil })
	}
	return err
}

// cover settles a job once the rule that is to cover it has been kept, and opens it again if there will be none.
func (c *compiler) cover(j *job) {
	by := j.coveredBy
	switch {
	case by.entry.Rule != "":
		j.entry.Status = Covered
		j.entry.By = by.entry.ID
		j.entry.Why = ""
		j.entry.Model = c.World.Models[0].Name
	case by.entry.Status == NeedsModel && by.coveredBy == nil:
		j.entry.Why = "no rule has passed for " + by.Place() + ", which was to cover it"
	default:
		j.coveredBy = nil
		j.trouble = fmt.Sprintf("sentence %d has no checks of its own, and so covers nothing", by.number)
		j.entry.Why = "no rule has passed: " + j.trouble
	}
}

// round has a draft written for each job, tried, and attacked.
func (c *compiler) round(at string, jobs []*job) error {
	if err := c.author(at+"/author", jobs); err != nil {
		return err
	}
	if err := c.try(at+"/try", those(jobs, (*job).sound)); err != nil {
		return err
	}
	return c.attack(at+"/adversary", those(jobs, func(j *job) bool { return j.sound() && j.attacks == nil }))
}

// try checks each job's draft against its own examples, and the adversary's if there are any yet.
func (c *compiler) try(at string, jobs []*job) error {
	return each(c.run, jobs, func(j *job) engine.Call { return tryCall(at, j, j.attacks) }, func(j *job, p *engine.Pending) error {
		err := p.Result(&j.verdict)
		j.trouble = j.verdict.Trouble
		if j.verdict.Outgrown {
			j.outgrown = j.attacks
			j.attacks = nil
		}
		return err
	})
}

func tryCall(at string, j *job, attacks *plain.Examples) engine.Call {
	return engine.Call{Name: fmt.Sprint(at, "/", j.number), Tool: toolTry, Args: j.candidate(attacks), Free: true}
}

// each makes a call for each item, a few at a time, and takes the results in the items' order.
// After an error it begins no more, but still takes those that were paid for.
func each[T any](r *engine.Run, items []T, call func(T) engine.Call, take func(T, *engine.Pending) error) (first error) {
	var begun []*engine.Pending
	for i := 0; i < len(items); i++ {
		for first == nil && len(begun) < min(i+atOnce, len(items)) {
			begun = append(begun, r.Start(call(items[len(begun)])))
		}
		if i == len(begun) {
			break
		} else if err := r.Await(begun[i]); err != nil {
			return err
		}
		first = cmp.Or(first, take(items[i], begun[i]))
	}
	return first
}

func those(jobs []*job, fit func(*job) bool) []*job {
	return slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return !fit(j) })
}

func batches(jobs []*job) [][]*job { return slices.Collect(slices.Chunk(jobs, batch)) }
