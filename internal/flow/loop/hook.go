package loop

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lapwing/lapwing/internal/connect/hook"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/policy/rules"
)

// A hookServer answers an agent CLI's pre-tool hook, or its requests for permission, for one lap.
// Whoever reaches it can ask for rulings, and nothing else.
type hookServer struct {
	*executor
	command string // the hook, for a CLI that Lapwing starts

	record  rules.Recorder
	decided Decided
	called  atomic.Bool

	mu     sync.Mutex
	denied []rules.Finding
}

// serve opens a socket for the hook, and lets a role at it.
func (p *hookServer) serve(ctx context.Context, protocol hook.Protocol, role *machine.Role) (stop func(), err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	socket := p.Scratch("hook", "socket")
	p.command = hook.Relay(program, socket)
	role.Readable, role.Sockets = append(role.Readable, program), append(role.Sockets, socket)
	return hook.Serve(ctx, socket, protocol, p.rule)
}

func (p *hookServer) rule(ctx context.Context, e hook.Event) *hook.Answer {
	if e.Moment() != hook.Tool {
		return nil
	}
	p.called.Store(true)
	action, err := e.Action()
	if err != nil {
		return new(e.Refuse(p.unchecked(err)))
	}
	if action == nil {
		return &hook.Answer{}
	}
	if refusal := p.Permit(ctx, *action); refusal != "" {
		return new(e.Refuse(refusal))
	}
	return &hook.Answer{}
}

// objections returns the rules' findings on an action, less those that a person has approved.
// If there are none, and the action counts, the rules remember it as made.
func (p *hookServer) objections(ctx context.Context, action machine.Action, counts bool) (left []rules.Finding, err error) {
	ctx, cancel := context.WithTimeout(ctx, hook.DenyAfter)
	defer cancel()
	err = p.outside.Judge(ctx, action, p.record, func(findings []rules.Finding, before int) bool {
		left = p.decided.unresolved(p.forJournal(specificTo(findings, action, before)))
		return counts && len(left) == 0
	})
	return left, err
}

func (p *hookServer) unchecked(err error) (refusal string) {
	refusal = p.Secrets.Clean(hook.Unchecked(err))
	p.Live(refusal)
	return refusal
}

// Audit implements agentcli.Rules.
func (p *hookServer) Audit(ctx context.Context, action machine.Action, ran bool) (broken string) {
	left, err := p.objections(ctx, action, ran)
	switch {
	case ctx.Err() != nil: // the agent is being stopped, which is no finding
		return ""
	case err != nil:
		return p.unchecked(err)
	case len(left) > 0:
		return left[0].String()
	}
	return ""
}

// Permit implements agentcli.Rules.
func (p *hookServer) Permit(ctx context.Context, action machine.Action) (refusal string) {
	left, err := p.objections(ctx, action, true)
	if err != nil {
		return p.unchecked(err)
	}
	if len(left) == 0 {
		return ""
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	ruling := rules.Ruling(left)
	for _, f := range left { // nobody need be asked about what another rule denies
		if f.Ask == ruling.Ask && len(p.denied) < findingsKept && !slices.Contains(p.denied, f) {
			p.denied = append(p.denied, f)
		}
	}
	p.Live("refused: " + left[0].String())
	if ruling.Ask {
		return rules.Refusal(left) + "\nDo what you can without it, and stop. They will be asked, and the next lap has their answer."
	}
	return rules.Refusal(left)
}

// report adds what the hookServer saw to the lap's work.
func (p *hookServer) report(w *Work) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w.Denied = p.denied
}

// specificTo makes each question one about this very command or call. So an
// approval is for nothing else, and a second refund needs a second approval.
func specificTo(findings []rules.Finding, a machine.Action, before int) []rules.Finding {
	what := strings.TrimSpace(a.Command + a.Tool + " " + string(a.Args))
	if before > 0 {
		what = fmt.Sprintf("repeat %d of %s", before, what)
	}
	for i, f := range findings {
		if f.Ask && len(a.Edits) == 0 {
			findings[i].Detail += "; in: " + what
		}
	}
	return findings
}
