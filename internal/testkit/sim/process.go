package sim

import (
	"errors"
	"sync"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal"
)

var (
	errCrashed = errors.New("the process is dead")
	errWrite   = errors.New("input/output error")
)

// A process is one command. The goroutines of one that is dead or frozen live on,
// so each asks awake before it touches the world.
type process struct {
	*world
	n    int
	skew time.Duration

	silent chan struct{} // closed when it ends or freezes
	hush   func()
	thaw   time.Time

	dead, froze bool
	harmed      bool // a fault has struck it
	jostled     bool // it met another owner
	unwritten   bool // a write of its own has failed
}

func (w *world) boot() *process {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.processes++
	p := &process{world: w, n: w.processes, skew: w.skew, silent: make(chan struct{})}
	p.hush = sync.OnceFunc(func() { close(p.silent) })
	return p
}

// engine has the short runs of most histories archive calls and write checkpoints, as long ones do.
func (p *process) engine() *engine.Engine {
	flows := p.flows()
	for name, flow := range flows {
		if name != graphFlow {
			flow.BulkAfter = int(p.roll(3, "detail"))
			flows[name] = flow
		}
	}
	return &engine.Engine{Store: p, Flows: flows}
}

// present reports whether the process shows a sign of life.
func (p *process) present() bool { return p != nil && !p.dead && !time.Now().Before(p.thaw) }

// awake waits out a freeze, and fails if the process is dead.
func (p *process) awake(who ...any) error {
	p.mu.Lock()
	frozen := time.Until(p.thaw)
	p.mu.Unlock()
	if frozen > 0 {
		time.Sleep(frozen + p.jitter(time.Millisecond, "thaw", time.Now().UnixNano(), who))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dead {
		return errCrashed
	}
	return nil
}

// write takes a while, so that other runs act while a batch is in the air.
func (p *process) write(run string, land func() error) error {
	time.Sleep(p.jitter(20*time.Millisecond, "write", p.n, run))
	if err := p.awake(run); err != nil {
		return err
	}
	held, err := p.try(land)
	if held != nil {
		err = errors.Join(err, p.awake(run), held())
	}
	if err != nil && !errors.Is(err, journal.ErrExists) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.unwritten = true
	}
	return err
}

// try meets a write with its fault, if it has one. It returns what is left to do after a freeze.
func (p *process) try(land func() error) (held func() error, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writes++
	s, struck := p.strikes[p.writes]
	if s.Fault == fullDisk {
		p.full = time.Now().Add(p.jitter(15*time.Second, "full", p.writes))
	}
	if time.Now().Before(p.full) {
		p.harmed, p.struck[fullDisk] = true, true
		return nil, journal.ErrFull
	}
	if !struck || s.landed {
		err = land()
	}
	p.harmed = p.harmed || struck
	switch s.Fault {
	case crash:
		p.dead, p.struck[map[bool]Fault{false: crashBefore, true: crashAfter}[s.landed]] = true, true
		return nil, errCrashed
	case failedWrite:
		p.struck[failedWrite] = true
		return nil, errWrite
	case freeze:
		span := p.jitter(longestFreeze, "freeze", p.writes)
		p.thaw, p.froze, p.leeway, p.struck[freeze] = time.Now().Add(span), true, p.leeway+span, true
		p.hush()
		return func() error {
			p.mu.Lock()
			defer p.mu.Unlock()
			if s.landed {
				return nil
			}
			return land()
		}, err
	}
	return nil, err
}

// exit holds a command to its error: it has one if a write failed, and none without cause.
func (p *process) exit(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && p.unwritten {
		p.complain("process %d did not report a write that failed", p.n)
	} else if err != nil && !p.harmed && !p.jostled && !p.struck[freeze] {
		p.complain("process %d failed for no reason: %v", p.n, err)
	}
	p.dead = true
	p.hush()
}
