package compile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/flow/compile/plain"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// A Project is what new rules are tried against.
type Project struct {
	Dir   string
	Tools []service.Tool
	// Checker runs the rules' commands. With none, they are not tried.
	Checker *rules.Checker

	mu    sync.Mutex
	tried map[string]rules.CommandTrial
}

// tryCommand runs a command once, however many drafts have it.
func (p *Project) tryCommand(ctx context.Context, command string) rules.CommandTrial {
	p.mu.Lock()
	defer p.mu.Unlock()
	trial, ok := p.tried[command]
	if ok || p.Checker == nil {
		return trial
	}
	if p.tried == nil {
		p.tried = map[string]rules.CommandTrial{}
	}
	p.tried[command] = p.Checker.TryCommand(ctx, command)
	return p.tried[command]
}

// A candidate is a rule's file, before it is kept.
type candidate struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	// Examples is set if a model wrote it. It must then type-check, and be seen to
	// run these very examples: its code could swap them for others as the file loads.
	Examples *plain.Examples `json:"examples,omitempty"`
	// Attacks are those of them that the adversary wrote for an earlier draft.
	Attacks *plain.Examples `json:"attacks,omitempty"`
}

// A candidateResult is how a candidate did. It has no Kind if its examples could not all be run.
type candidateResult struct {
	Kind    Status `json:"kind,omitempty"`
	Trouble string `json:"trouble,omitempty"`
	// Gap is what a sound rule leaves unchecked in this project.
	Gap string `json:"gap,omitempty"`
	// Note is what a person should know of a rule that is sound, such as that its command fails today.
	Note string `json:"note,omitempty"`
	// Outgrown says that it asks for a fact or a command's result that an earlier attack does not give.
	Outgrown bool `json:"outgrown,omitempty"`
	// NoProgram says that the trouble is a command that cannot be run.
	NoProgram bool `json:"no_program,omitempty"`
}

const (
	troubleBytes = 8 << 10
	// commandsTried bounds those of one rule, which may make a command for each file of each example.
	commandsTried = 4
)

// try judges a candidate. An error means that no candidate could be judged.
func (p *Project) try(ctx context.Context, c candidate) (candidateResult, error) {
	set := spec.Rules{Files: map[string]string{c.Name: c.Source}}
	unfit := func(err error) (candidateResult, error) {
		return candidateResult{Trouble: text.Head(err.Error(), troubleBytes)}, context.Cause(ctx)
	}
	if c.Examples != nil {
		err := rules.TypeCheck(ctx, set)
		if _, wrong := errors.AsType[script.Problems](err); wrong || errors.Is(err, script.ErrTooComplex) {
			return unfit(err)
		} else if err != nil {
			return candidateResult{}, err
		}
	}
	if _, err := rules.Pin(set, p.Dir); err != nil { // it would keep every other rule from loading
		return unfit(err)
	}
	listed, err := rules.List(set)
	if err != nil {
		return unfit(err)
	}
	results, err := rules.Test(ctx, set, p.Tools...)
	if err != nil {
		return unfit(err)
	}

	verdict := candidateResult{Kind: Status(listed[0].Kind)}
	var failures, errs []string
	for _, result := range results {
		line := strings.TrimPrefix(result.String(), result.Rule+": ")
		switch {
		case c.outgrows(result):
			verdict.Outgrown = true
		case result.Got == "error":
			errs = append(errs, line)
		case result.Mistyped != nil && c.Examples != nil: // a model that is wrong here is likely wrong in its code
			errs = append(errs, fmt.Sprintf("%v, in %s", result.Mistyped, result.Example))
		case !result.OK():
			failures = append(failures, line)
		}
	}
	if len(errs) > 0 {
		return unfit(errors.New(strings.Join(append(errs, failures...), "\n")))
	}
	if c.Examples != nil {
		failures = append(failures, p.unknownTools(listed[0], results)...)
	}
	if c.Examples != nil && !ran(*c.Examples, results) {
		failures = append(failures, "the rule's code changes its examples")
	}
	verdict.Trouble = text.Head(strings.Join(failures, "\n"), troubleBytes)
	if verdict.Trouble != "" {
		return verdict, context.Cause(ctx)
	}
	p.tryCommands(ctx, results, &verdict)
	unjudged, err := rules.UnjudgedFile(set, results, p.Dir)
	if err != nil {
		return unfit(err)
	}
	if unjudged != "" {
		verdict.Gap = fmt.Sprintf("a command's changes to git-ignored files such as %s are not checked", text.OneLine(unjudged, 200))
	}
	return verdict, context.Cause(ctx)
}

// tryCommands runs for real what the rule asked its examples about.
func (p *Project) tryCommands(ctx context.Context, results []rules.Result, verdict *candidateResult) {
	var commands []string
	for _, result := range results {
		commands = append(commands, result.Commands...)
	}
	slices.Sort(commands)
	commands = slices.Compact(commands)
	for _, command := range commands[:min(len(commands), commandsTried)] {
		trial := p.tryCommand(ctx, command)
		if trial.Missing {
			verdict.Trouble = trial.Problem
			verdict.NoProgram = true
			return
		}
		if trial.Problem != "" {
			verdict.Note = trial.Problem
		}
	}
}

// unknownTools lists those that a model seems to have made up. A sentence may
// still name a service that only an agent CLI has, whose calls a hook would see.
func (p *Project) unknownTools(rule rules.Info, results []rules.Result) (faults []string) {
	catalog := service.Catalog{Tools: p.Tools}
	for _, tool := range rule.Reads {
		if _, ok := catalog.Find(tool); !ok {
			faults = append(faults, fmt.Sprintf("it reads %s, which is no tool of the project", tool))
		}
	}
	for _, result := range results {
		owner, _, dotted := strings.Cut(result.Tool, ".")
		_, known := catalog.Find(result.Tool)
		named := dotted && strings.Contains(strings.ToLower(rule.Sentence), strings.ToLower(owner))
		if result.Tool != "" && result.Want != "allow" && !known && !named {
			faults = append(faults, fmt.Sprintf("an example calls %s, which is no tool of the project", result.Tool))
		}
	}
	return slices.Compact(faults)
}

// outgrows reports whether a result is that of an earlier attack, which lacks something that this draft asks for.
func (c candidate) outgrows(result rules.Result) bool {
	return c.Attacks != nil && result.Got == "error" && strings.Contains(result.Detail, rules.ErrUnstated.Error()) &&
		slices.Contains(keysOf(*c.Attacks), keyOf(result))
}

// ran reports whether results are those of just these examples.
func ran(e plain.Examples, results []rules.Result) bool {
	var got []string
	for _, result := range results {
		if result.Example != "" {
			got = append(got, keyOf(result))
		}
	}
	slices.Sort(got)
	return slices.Equal(keysOf(e), got)
}

// keysOf returns, in order, what keyOf gives for the result of each example.
func keysOf(e plain.Examples) (keys []string) {
	for want, examples := range map[string][]any{"deny": e.Deny, "ask": e.Ask, "allow": e.Allow} {
		for _, example := range examples {
			keys = append(keys, want+plain.Literal(example))
		}
	}
	slices.Sort(keys)
	return keys
}

func keyOf(result rules.Result) string {
	var example any
	_ = json.Unmarshal([]byte(result.Example), &example) // what is not JSON matches nothing
	return result.Want + plain.Literal(example)
}
