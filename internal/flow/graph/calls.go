package graph

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/connect/model"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/machine/cache"
	"github.com/lapwing/lapwing/internal/text"
)

// ToolCheck checks the input of a child plan against its types.
const ToolCheck = "graph.check"

func (v *Visit) do(c engine.Call) (json.RawMessage, error) {
	return engine.Do[json.RawMessage](v.run, c)
}

func undeclared(what string) error {
	return &engine.Failure{Code: engine.CodeDenied, Message: what + " was not in the graph's Uses when the run began"}
}

// Tool calls one of the graph's own tools.
func (v *Visit) Tool(tool string, args json.RawMessage, irreversible bool) (json.RawMessage, error) {
	return v.call(tool, args, irreversible, func(name string) (json.RawMessage, error) {
		return v.do(engine.Call{Name: name, Tool: tool, Args: args})
	})
}

// Sleep waits. Its length is no part of its identity, so it may be worked out from the clock.
func (v *Visit) Sleep(d time.Duration) error {
	_, err := v.call("sleep", nil, false, func(name string) (json.RawMessage, error) { return v.do(engine.Sleep(name, d)) })
	return err
}

// Ask puts a request to a person, and returns their words.
func (v *Visit) Ask(kind engine.Cause, request string) (words string, err error) {
	said, err := v.call(string(kind), []byte(request), true, func(name string) (json.RawMessage, error) {
		ask := engine.Ask(name, kind, request)
		ask.Final = true
		return v.do(ask)
	})
	if err != nil {
		return "", err
	}
	err = json.Unmarshal(said, &words)
	return words, err
}

// usualReply is kept small, since each call reserves all that its reply could cost.
const usualReply = 8192

// Infer asks a model, or the next in line if that one is down.
func (v *Visit) Infer(which, prompt string) (string, error) {
	req := model.Request{Messages: []model.Message{{Role: model.User, Parts: []model.Part{{Text: prompt}}}}}
	models := v.in.Models[which]
	err := undeclared("the model " + which)
	for i, m := range models {
		reply := min(usualReply, cmp.Or(m.MaxOutput, usualReply), cmp.Or(m.Context/2, usualReply))
		query := model.Query{Model: m, Input: model.Bound(req), MaxTokens: reply, Impatient: i < len(models)-1, Prompt: new(model.Thread).Next(req)}
		var encoded json.RawMessage
		var got model.Answer
		encoded, err = v.call(model.ToolName, []byte(m.Name+"\x00"+prompt), false, func(name string) (json.RawMessage, error) { return v.do(query.Call(name, req)) })
		if model.IsDown(err) {
			continue
		}
		if err != nil {
			return "", err
		}
		if err := json.Unmarshal(encoded, &got); err != nil {
			return "", err
		}
		switch got.Stop {
		case model.Refused:
			return "", fmt.Errorf("%s refused to answer", m.Name)
		case model.CutOff:
			return "", fmt.Errorf("the reply of %s was cut off, at its limit or the budget's", m.Name)
		}
		return strings.TrimSpace(got.Message.Text()), nil
	}
	return "", err
}

// Loop drives a child loop, whose prompt ends with more.
func (v *Visit) Loop(which, more string) (engine.Ended, error) {
	return v.child(loop.Name, which, []byte(more), func(_ string, pinned json.RawMessage) (any, error) {
		in, err := loop.InputOf(engine.Start{Input: pinned})
		if more != "" {
			in.Prompt = text.Sections(in.Prompt, more)
		}
		return in, err
	})
}

// Plan drives a child plan, if the input fits it.
func (v *Visit) Plan(which string, input json.RawMessage) (engine.Ended, error) {
	return v.child(program.Flow, which, input, func(name string, _ json.RawMessage) (any, error) {
		args := planArgs{which, input}
		if _, err := v.do(engine.Call{Name: strings.Replace(name, "/"+bindingMark, "/check-", 1), Tool: ToolCheck, Args: args}); err != nil {
			return nil, err
		}
		return v.in.program(args)
	})
}

type planArgs struct {
	Plan  string          `json:"plan"`
	Input json.RawMessage `json:"input,omitempty"`
}

func (in *Input) program(args planArgs) (p program.Program, err error) {
	err = json.Unmarshal(in.Children[ChildKey(program.Flow, args.Plan)].Input, &p)
	p.Input = args.Input
	return p, err
}

// checker returns the tool that checks a child plan's input.
func (in *Input) checker(passed *cache.Cache) engine.Tool {
	return engine.Plain(engine.Read, func(ctx context.Context, args planArgs) (any, error) {
		p, err := in.program(args)
		if err != nil {
			return nil, err
		}
		return nil, p.Check(ctx, passed, in.Children[ChildKey(program.Flow, args.Plan)].Start.Grant, true)
	})
}

// ChildKey names a child among a graph's.
func ChildKey(flow, which string) string { return flow + " " + which }

func (v *Visit) child(flow, which string, args []byte, input func(name string, pinned json.RawMessage) (any, error)) (ended engine.Ended, err error) {
	child, ok := v.in.Children[ChildKey(flow, which)]
	if !ok {
		return ended, undeclared("the " + ChildKey(flow, which))
	}
	encoded, err := v.call(flow, slices.Concat([]byte(which+"\x00"), args), true, func(name string) (json.RawMessage, error) {
		in, err := input(name, child.Input)
		if err != nil {
			return nil, err
		}
		child.Start.Input, err = json.Marshal(in)
		if err != nil {
			return nil, err
		}
		call := engine.Child(name, child.Start)
		call.Retries = v.retries
		return v.do(call)
	})
	if err != nil {
		return ended, err
	}
	err = json.Unmarshal(encoded, &ended)
	return ended, err
}
