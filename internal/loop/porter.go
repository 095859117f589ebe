package loop

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lapwing/lapwing/internal/harness"
	"github.com/lapwing/lapwing/internal/hook"
	"github.com/lapwing/lapwing/internal/rules"
)

// A porter answers an agent CLI's pre-tool hook for one lap. Whoever reaches it
// can ask for rulings, and nothing else.
type porter struct {
	*bench
	command string // the hook, for a CLI that Lapwing starts

	called atomic.Bool

	mu      sync.Mutex
	decided Decided
	denied  []rules.Finding
	spent   []rules.Finding
}

// post opens a socket for the hook, and lets a role at it.
func (b *bench) post(ctx context.Context, job Job, role *harness.Role) (p *porter, stop func(), err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	socket := b.Scratch("hook", "socket")
	p = &porter{bench: b, decided: job.Decided, command: hook.Relay(program, socket)}
	role.Readable, role.Sockets = append(role.Readable, program), append(role.Sockets, socket)
	stop, err = hook.Serve(ctx, socket, p.rule)
	return p, stop, err
}

func (p *porter) rule(ctx context.Context, e hook.Event) *hook.Answer {
	if e.Moment() != hook.Tool {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, hook.Patience)
	defer cancel()
	p.called.Store(true)
	action, err := e.Action()
	var findings []rules.Finding
	if action != nil {
		findings, err = p.warden.Act(ctx, *action)
	}
	if err != nil {
		why := p.Secrets.Clean(hook.Unchecked(err))
		p.Live(why)
		return new(e.Refuse(why))
	}
	for i, f := range findings { // an approval is for this very command or call
		if f.Ask && len(action.Edits) == 0 {
			findings[i].Detail += "; in: " + strings.TrimSpace(action.Command+action.Tool+" "+string(action.Args))
		}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	findings = p.keepable(findings)
	left := p.decided.standing(findings)
	if len(left) == 0 {
		if len(findings) > 0 && action.Tool != "" { // a second refund needs a second approval
			p.spent, p.decided.Approved = append(p.spent, findings...), without(p.decided.Approved, findings)
		}
		return &hook.Answer{}
	}
	ruling := rules.Ruling(left)
	for _, f := range left { // nobody need be asked about what another rule denies
		if f.Ask == ruling.Ask && len(p.denied) < findingsKept && !slices.Contains(p.denied, f) {
			p.denied = append(p.denied, f)
		}
	}
	p.Live("refused: " + left[0].String())
	if ruling.Ask {
		return new(e.Refuse(hook.Refusal(left) + "\nDo what you can without it, and stop. They will be asked, and the next lap has their answer."))
	}
	return new(e.Refuse(hook.Refusal(left)))
}

// report adds what the porter saw to the lap's work.
func (p *porter) report(w *Work) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w.Denied, w.Spent = p.denied, p.spent
}

func without(findings, gone []rules.Finding) []rules.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f rules.Finding) bool { return slices.Contains(gone, f) })
}
