package rules

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lapwing/lapwing/internal/machine/cache"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

var errClosed = errors.New("the rule checker is closed")

// A process runs a set's program. Judgements share it, and hold it only while it
// computes, so one that waits for the tests keeps no other waiting.
type process struct {
	set     spec.Rules
	built   func() (compiledSet, error)
	history history
	scenes  atomic.Int64

	turn chan struct{} // held to use what follows
	vm   *script.VM
	told int // how much of the history the VM has

	life  context.Context
	close context.CancelFunc
}

// compiledSet is a set, ready to run.
type compiledSet struct {
	Program script.Program
	Outline outline
}

// newProcess starts nothing. Given a cache, it keeps what it builds there.
func newProcess(set spec.Rules, builds *cache.Cache) *process {
	m := &process{set: set, turn: make(chan struct{}, 1)}
	m.life, m.close = context.WithCancel(context.Background())
	m.built = sync.OnceValues(func() (compiledSet, error) { return cached(builds, set, m.build) })
	return m
}

func (m *process) build() (b compiledSet, err error) {
	if b.Program, err = build(m.set); err != nil {
		return compiledSet{}, err
	}
	m.turn <- struct{}{}
	defer func() { <-m.turn }()
	hello, err := m.start(b.Program)
	if err != nil {
		return b, err
	}
	b.Outline, err = outlineOf(m.set, hello)
	return b, err
}

func (m *process) start(program script.Program) (hello greeting, err error) {
	if m.life.Err() != nil {
		return greeting{}, errClosed
	}
	vm, err := script.Start(program, script.Limits{})
	if err != nil {
		return greeting{}, err
	}
	context.AfterFunc(m.life, vm.Close)
	sent, err := vm.Send()
	if err != nil {
		return greeting{}, err
	}
	m.vm = vm
	m.told = 0
	err = json.Unmarshal(slices.Concat(sent...), &hello)
	return hello, err
}

// promptly returns when ctx ends, even if work has yet to.
func promptly[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil {
			return value, err
		}
	case <-ctx.Done():
	}
	return none, late(ctx)
}

func late(ctx context.Context) error {
	return fmt.Errorf("the rules did not answer in time: %w", context.Cause(ctx))
}

func (m *process) outline(ctx context.Context) (outline, error) {
	if m.set.Empty() {
		return outline{}, nil
	}
	b, err := promptly(ctx, m.built)
	return b.Outline, err
}

// send delivers messages, to a new VM if the last has died. A judgement under
// way names the VM that it began in, since no other knows of it.
func (m *process) send(ctx context.Context, to *script.VM, messages ...any) (*script.VM, [][]byte, error) {
	b, err := m.built()
	if err != nil {
		return nil, nil, err
	}
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
	}
	switch {
	case ctx.Err() != nil:
		return nil, nil, context.Cause(ctx)
	case to != nil && to != m.vm:
		return nil, nil, errors.New("the rules' process ended meanwhile; try again")
	case m.vm == nil:
		if _, err := m.start(b.Program); err != nil {
			return nil, nil, err
		}
	}
	var tell []any
	news := m.history.since(m.told)
	for calls := range slices.Chunk(news, 1000) {
		tell = append(tell, map[string]any{"tell": calls})
	}
	var frames [][]byte
	for _, message := range append(tell, messages...) {
		frame, err := json.Marshal(message)
		if err != nil {
			return nil, nil, err
		}
		frames = append(frames, frame)
	}
	vm := m.vm
	stop := context.AfterFunc(ctx, m.vm.Close)
	sent, err := vm.Send(frames...)
	m.told += len(news)
	if !stop() || err != nil {
		m.vm = nil
	}
	return vm, sent, err
}

// A message comes from the program: a request for a scene, or the verdict on it.
type message struct {
	Scene, Request int64
	Op, Arg        string
	Tree           int
	Args           json.RawMessage
	Found          *[]objection
	Missed         []field
	Misread        string // what a rule read of a result that does not fit its schema
}

type objection struct {
	Rule    int
	Detail  string
	Ask     bool
	Stack   *string // if the rule threw
	Unknown bool    // and that was errUnknown
}

// judge shows the rules a scene, and answers their requests until they have decided.
func (m *process) judge(ctx context.Context, s *scene) ([]Finding, error) {
	if s.empty() {
		return nil, nil
	}
	s.ID = m.scenes.Add(1)
	var vm *script.VM
	for out := []any{map[string]any{"judge": s}}; len(out) > 0; {
		var sent [][]byte
		var err error
		if vm, sent, err = m.send(ctx, vm, out...); err != nil {
			return nil, err
		}
		out = nil
		for _, data := range sent {
			var in message
			switch err := json.Unmarshal(data, &in); {
			case err != nil:
				return nil, err
			case in.Scene != s.ID:
			case in.Found != nil:
				s.missed = in.Missed
				findings, err := m.findings(s, *in.Found)
				if err == nil && in.Misread != "" { // a rule has caught it
					err = errors.New(in.Misread)
				}
				return findings, err
			default:
				value, err := s.serve(ctx, in)
				reply := map[string]any{"reply": in.Request, "value": value}
				if err != nil {
					reply["error"] = err.Error()
					reply["unknown"] = errors.Is(err, errUnknown)
				}
				out = append(out, reply)
			}
		}
	}
	return nil, errors.New("a rule waits for a promise that nothing will settle")
}

func (m *process) findings(s *scene, found []objection) (findings []Finding, err error) {
	b, _ := m.built() // it has run
	slices.SortStableFunc(found, func(a, b objection) int { return a.Rule - b.Rule })
	for _, o := range found {
		if o.Rule < 0 || o.Rule >= len(b.Outline.Rules) {
			return nil, fmt.Errorf("%s: a rule sent a message of its own", spec.RulesFolder)
		}
		rule := b.Outline.Rules[o.Rule]
		if o.Unknown {
			s.undecided = append(s.undecided, rule.Name)
			continue
		}
		f := Finding{rule.Name, rule.Sentence, rule.File, rule.Line, text.OneLine(o.Detail, 600), o.Ask}
		if o.Stack == nil {
			findings = append(findings, f)
			continue
		}
		place := fileOf(rule.Name)
		if trace := b.Program.Trace(*o.Stack); strings.HasPrefix(trace, spec.RulesFolder) {
			place, _, _ = strings.Cut(trace, "\n")
		}
		f.Detail = place + ": " + f.Detail
		err = errors.Join(err, errors.New(f.String()))
	}
	return findings, err
}
