package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/machine/tools"
	"github.com/lapwing/lapwing/internal/text"
)

// An op serves one kind of request. An error is its reply.
type op func(*plan, request) error

// takes makes an op of a function on typed arguments.
func takes[A any](serve func(*plan, request, A) error) op {
	return func(p *plan, q request) error {
		var args A
		if err := json.Unmarshal(q.Args, &args); err != nil {
			return fmt.Errorf("%s: bad arguments: %w", q.Op, err)
		}
		return serve(p, q, args)
	}
}

func (p *plan) serve(q request) {
	var serve op
	switch q.Op {
	case "tool":
		serve = (*plan).tool
	case "infer":
		serve = takes((*plan).infer)
	case "discard":
		serve = takes((*plan).discard)
	case "recall", "keep":
		serve = takes((*plan).cache)
	case "agent":
		serve = takes((*plan).agent)
	case "plan":
		serve = takes((*plan).plan)
	case "loop":
		serve = (*plan).loop
	case "bootstrap":
		serve = takes((*plan).bootstrap)
	case "sh", "read", "image", "list", "write", "edit":
		serve = (*plan).workspace
	case "approve", "ask":
		serve = takes((*plan).person)
	case "sleep":
		serve = takes((*plan).sleep)
	case "log":
		serve = takes((*plan).log)
	case "now", "random":
		serve = (*plan).chance
	case "widened":
		serve = takes((*plan).widened)
	case "verify":
		serve = (*plan).verifying
	case "return":
		serve = takes((*plan).returned)
	case "throw":
		serve = takes((*plan).thrown)
	default:
		serve = func(*plan, request) error { return fmt.Errorf("unknown request %q", q.Op) }
	}
	if err := serve(p, q); err != nil {
		p.replyWithoutCall(q, nil, err)
	}
}

// needs refuses a request unless the run is granted a tool.
func (p *plan) needs(q request, tool string) error {
	if slices.Contains(p.held(), tool) {
		return nil
	}
	return &engine.Failure{Code: engine.CodeDenied, Message: q.Op + " is not among what this plan uses"}
}

var workspaceTools = map[string]string{"sh": tools.Shell, "read": tools.Load, "image": tools.Load, "list": tools.List, "write": tools.Write, "edit": tools.Edit}

type shellResult struct {
	Exit   int    `json:"exit"`
	Output string `json:"output"`
}

func (p *plan) workspace(q request) error {
	tool := workspaceTools[q.Op]
	if err := p.needs(q, tool); err != nil {
		return err
	}
	call := engine.Call{Name: p.names.next(q.Op, q.Args), Tool: tool, Args: q.Args, Item: q.item()}
	switch {
	case q.Op == "sh" && p.NoCommands:
		return p.passOver(q, call.Name, shellResult{})
	case q.Op == "sh" && p.DryRun:
		call.StandIn = standIn(q, shellResult{})
		p.callInDryRun(q, call, p.forward(q))
	case p.DryRun && slices.Contains(tools.Writing, tool):
		call.StandIn = standIn(q, nil)
		p.callInDryRun(q, call, p.forward(q))
	case q.Op == "list":
		p.call(call, p.forward(q))
	case slices.Contains(tools.Reading, tool):
		p.call(call, p.forwardOutput(q))
	default:
		p.write(p.forwardOutput(q), func(then func(*engine.Pending)) { p.call(call, then) })
	}
	return nil
}

// forwardOutput returns a then that settles a request with the output of a file or shell tool.
func (p *plan) forwardOutput(q request) func(*engine.Pending) {
	return func(call *engine.Pending) {
		var out tools.Output
		var value any
		err := call.Result(&out)
		switch {
		case err != nil:
		case q.Op == "sh" && out.Interrupted:
			value = shellResult{-1, out.Text}
		case q.Op == "sh":
			value = shellResult{out.Exit, out.Text}
		case out.Interrupted:
			err = errors.New(out.Text)
		case q.Op == "read" && len(out.Images) > 0:
			err = fmt.Errorf("%s is an image; use files.image", out.Text)
		case q.Op == "read":
			value = &out.Text
		case q.Op == "image" && len(out.Images) == 0:
			err = errors.New("the file is not a PNG, JPEG, GIF or WebP image")
		case q.Op == "image":
			value = image{out.Images[0].MediaType, out.Images[0].Data}
		}
		p.reply(q, value, err)
	}
}

func (p *plan) person(q request, words string) error {
	kind := engine.Question
	answer := any("(a made-up answer)")
	if q.Op == "approve" {
		kind, answer = engine.Approval, true
	}
	if p.DryRun {
		return p.simulate(q, simulatedResult(q, answer))
	}
	call := engine.Ask(p.names.next(q.Op, q.Args), kind, text.Head(words, 16<<10))
	if p.run.Previewing() {
		return p.passOver(q, call.Name, answer)
	}
	call.Final = kind == engine.Approval // a no is an answer
	p.call(call, func(call *engine.Pending) {
		if kind == engine.Approval {
			p.reply(q, call.Result(nil) == nil, nil)
		} else {
			p.forward(q)(call)
		}
	})
	return nil
}

const (
	// shortSleep is waited out in memory, since waking a parked plan replays it.
	shortSleep   = time.Minute
	longestSleep = 366 * 24 * time.Hour
)

func (p *plan) sleep(q request, span string) error {
	d, err := text.ParseDuration(span)
	if err != nil || d > longestSleep {
		return fmt.Errorf("sleep: %q is not a span of up to a year, such as 90s or 48h", span)
	}
	if p.DryRun {
		return p.simulate(q, nil)
	}
	if p.run.Previewing() {
		return p.passOver(q, p.names.next(q.Op, q.Args), nil)
	}
	timer := engine.Sleep
	if d <= shortSleep {
		timer = engine.Wait
	}
	call := timer(p.names.next(q.Op, q.Args), max(d, 0))
	call.Free = false // or a plan could poll for ever
	p.call(call, func(call *engine.Pending) { p.reply(q, nil, call.Result(nil)) })
	return nil
}

// logBatch is how many lines are written at a time. No plan waits for its log, so a loop can send any number at once.
const logBatch = 1024

func (p *plan) log(q request, line string) error {
	call := paidNote(p.names.next(q.Op, q.Args), text.Head(line, 4<<10))
	call.EvenOnFailure = true // the last lines before a throw are those that explain it
	p.call(call, func(*engine.Pending) { p.reply(q, nil, nil) })
	p.newLogs++
	if p.newLogs >= logBatch && p.mayRunAhead() {
		p.newLogs = 0
		p.run.WriteNotes()
	}
	return nil
}

func (p *plan) chance(q request) error {
	p.call(engine.Call{Name: p.names.next(q.Op, nil), Tool: program.ToolChance, Args: q.Op, Item: q.item()}, p.forward(q))
	return nil
}
