package rules

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/policy/rules/shell"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// A Result is what a rule said to one of its own examples.
type Result struct {
	Rule    string `json:"rule"`
	Example string `json:"example"` // as JSON; empty if the rule lacks an example that it needs
	Want    string `json:"want"`    // deny, ask or allow; or fit, of the rule and its tools' schemas
	Got     string `json:"got"`     // the same, or error, or misfit
	Detail  string `json:"detail"`

	Commands []string `json:"-"` // that the rule asked to run
	Tool     string   `json:"-"` // that the example calls
	Mistyped error    `json:"-"` // an argument of the example is not of the type that its tool takes
}

// exampleShown is how much of an example is quoted. One that gives its rule's reads is long.
const exampleShown = 1500

// OK reports whether the rule answered as it should.
func (r Result) OK() bool { return r.Want == r.Got }

func (r Result) String() string {
	if r.Example == "" {
		return r.Rule + ": " + r.Detail
	}
	line := fmt.Sprintf("%s: wanted %s, got %s, for %s", r.Rule, r.Want, r.Got, text.OneLine(r.Example, exampleShown))
	if r.Detail != "" {
		line += ": " + r.Detail
	}
	return line
}

// Test shows each rule its own examples, in memory. Rules and examples that speak of the services
// of some tools must also fit those tools' schemas. The error is for a set that does not load.
func Test(ctx context.Context, s spec.Rules, tools ...service.Tool) ([]Result, error) {
	m := newProcess(s, nil)
	defer m.close()
	o, err := m.outline(ctx)
	if err != nil || s.Empty() {
		return nil, err
	}
	var lists []map[string][]json.RawMessage
	_, sent, err := m.send(ctx, nil, map[string]bool{"examples": true})
	err = cmp.Or(err, json.Unmarshal(slices.Concat(sent...), &lists))
	if err != nil || len(lists) != len(o.Rules) {
		return nil, fmt.Errorf("read the rules' examples: deny, ask and allow must be arrays (%w)", err)
	}
	known := newSchemas(tools)
	var results []Result
	for i, rule := range o.Rules {
		examples := lists[i]
		if len(examples["deny"])+len(examples["ask"]) == 0 {
			results = append(results, Result{Rule: rule.Name, Want: "deny", Got: "error", Detail: "it needs an example that it denies or asks about"})
		}
		if len(examples["allow"]) == 0 {
			results = append(results, Result{Rule: rule.Name, Want: "allow", Got: "error", Detail: "it needs an example that it allows"})
		}
		var seen sightings
		for _, want := range []string{"deny", "ask", "allow"} {
			for _, source := range examples[want] {
				result := Result{Rule: rule.Name, Example: string(source), Want: want}
				if err := m.try(ctx, i, &result, known, &seen); err != nil {
					result.Got = "error"
					result.Detail = err.Error()
				}
				results = append(results, result)
			}
		}
		for _, fault := range known.faults(rule.AppliesTo, o.Named[i], seen) {
			results = append(results, Result{Rule: rule.Name, Want: "fit", Got: "misfit", Detail: fault})
		}
	}
	return results, context.Cause(ctx)
}

// try fills in what a rule says to the result's example.
func (m *process) try(ctx context.Context, rule int, result *Result, known schemas, seen *sightings) error {
	var e example
	var into any = &e
	if strings.HasPrefix(result.Example, `"`) {
		into = &e.Command
	}
	decoder := json.NewDecoder(strings.NewReader(result.Example))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	result.Tool = e.Tool
	fault, mistyped := known.cover(e, result.Want == "allow", seen)
	if fault != nil {
		return fault
	}
	result.Mistyped = mistyped
	s, err := e.scene(ctx, &result.Commands)
	if err != nil {
		return err
	}
	var unread error
	s.lookUp = func(_ context.Context, tool string, args json.RawMessage) (toolResult, error) {
		value, err := e.read(tool, args)
		err = cmp.Or(known.takes(tool, args), err)
		unread = cmp.Or(unread, err)
		return newToolResult(value, service.ResultType{}), err
	}
	s.Only = &rule
	findings, err := m.judge(ctx, s)
	seen.missed = append(seen.missed, s.missed...)
	if err := cmp.Or(err, unread); err != nil {
		return err
	}
	var details []string
	for _, f := range findings {
		details = append(details, f.Detail)
	}
	result.Detail = strings.Join(details, "; ")
	switch ruling := Ruling(findings); {
	case ruling.Deny:
		result.Got = "deny"
	case ruling.Ask:
		result.Got = "ask"
	default:
		result.Got = "allow"
	}
	return nil
}

// An example is as library/api.ts describes it.
type example struct {
	Before                     map[string]string
	After                      map[string]*string
	Commit                     *string
	Command, Dir, Branch, Tool string
	Args                       json.RawMessage
	History                    []struct {
		Tool         string
		Args, Result json.RawMessage
		Failed       bool
	}
	Reads []struct {
		Tool         string
		Args, Result json.RawMessage
	}
	Runs, RunsBefore map[string]json.RawMessage
}

// ErrUnstated begins the detail of an example that does not say what its rule asks of the world.
var ErrUnstated = errors.New("the example must say")

// read returns what the example says that a tool gives.
func (e example) read(tool string, args json.RawMessage) (json.RawMessage, error) {
	for _, given := range e.Reads {
		if given.Tool == tool && (len(given.Args) == 0 || canonical(given.Args) == canonical(args)) {
			return given.Result, nil
		}
	}
	return nil, fmt.Errorf("%w what the tool gives, as in reads: [{tool: %q, args: %s, result: ...}]", ErrUnstated, tool, args)
}

// scene returns what the example shows. It adds to commands those that the rule asks to run.
func (e example) scene(ctx context.Context, commands *[]string) (s *scene, err error) {
	before := &overlay{changes: map[string][]byte{}}
	after := &overlay{before, map[string][]byte{}}
	s = &scene{trees: []tree{after, after}, data: map[string]string{}, branch: cmp.Or(e.Branch, "work"), History: []call{}}
	for name, content := range e.Before {
		data := applyEdit(machine.Edit{New: content, Whole: true}, nil)
		before.changes[path.Clean(name)], s.data[path.Clean(name)] = data, string(data)
	}
	for name, content := range e.After {
		after.changes[path.Clean(name)] = nil
		if content != nil {
			after.changes[path.Clean(name)] = applyEdit(machine.Edit{New: *content, Whole: true}, nil)
		}
	}
	for _, past := range e.History {
		step := newCall(past.Tool, past.Args)
		step.Status = started
		end := call{step.Tool, step.Args, done, toolResult{Result: past.Result}}
		if past.Failed {
			end.Status, end.Result = failed, nil
		}
		s.History = append(s.History, step, end)
	}
	s.run = func(_ context.Context, t tree, command string) (result outcome, err error) {
		*commands = append(*commands, command)
		runs := e.Runs
		if t == before {
			runs = e.RunsBefore
		}
		given, ok := runs[command]
		if !ok && t != before {
			return outcome{}, fmt.Errorf("%w what the command gives, as in runs: {%q: 1}", ErrUnstated, command)
		}
		if ok && json.Unmarshal(given, &result.Exit) != nil {
			err = json.Unmarshal(given, &result)
		}
		return result, err
	}

	switch {
	case e.Tool != "":
		s.Call = new(newCall(e.Tool, e.Args))
	case e.Command != "":
		s.Commands, err = shell.Parse(e.Command, path.Clean(e.Dir))
		s.foresee(func(int) (tree, tree, bool) { return before, after, true })
	default:
		s.trees[0], s.Done = before, true
		s.Files, err = compare(ctx, before, after)
		if e.Commit != nil {
			s.addCommit(commit{Name: "the commit", Message: e.Commit, Branch: s.branch}, before, after)
		}
	}
	return s, err
}
