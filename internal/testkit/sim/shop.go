package sim

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
)

// The shop's tools: one of each class, and then some.
const (
	read      = "shop.read"
	local     = "shop.local"
	keyed     = "shop.keyed"
	brief     = "shop.brief" // keyed, by a receiver that soon forgets
	lookup    = "shop.lookup"
	opaque    = "shop.opaque"
	guarded   = "shop.guarded"   // it needs approval
	forbidden = "shop.forbidden" // by a rule of the top-level run
)

var (
	effects   = []string{keyed, brief, lookup, opaque, guarded}
	shopTools = append([]string{read, local, forbidden}, effects...)
	classes   = map[string]engine.Class{read: engine.Read, local: engine.Local, keyed: engine.Keyed, brief: engine.Keyed, lookup: engine.Lookup}
)

const (
	keyTTL      = 2 * time.Second
	inFlight    = 4 * time.Second // the longest that a request takes to arrive and be served
	serviceTime = 150 * time.Millisecond
	queue       = 12 // requests that a slow shop lets wait
)

// A shop is the receiver of all effects. Its ledger is the truth.
type shop struct {
	happened    map[string]int       // by step
	accepted    map[string]time.Time // by key
	byTool      map[[2]string]bool   // what has happened, by tool and step
	couponUsers map[string]string    // the step that used each up
	free        time.Time            // when it will have served its queue
	// leeway is how far clocks were set back, and processes frozen. No sender can know
	// of either, so a receiver must remember a key for that much longer than it says.
	leeway time.Duration
}

func newShop() shop {
	return shop{happened: map[string]int{}, accepted: map[string]time.Time{}, byTool: map[[2]string]bool{}, couponUsers: map[string]string{}}
}

// An order is the arguments of a call to the shop.
type order struct {
	Step string `json:"step"`
	// Data is what a plan has read for it, and Wording what a repair may change.
	Data    string `json:"data,omitempty"`
	Wording string `json:"wording,omitempty"`
}

func catalog(tools []string) (c service.Catalog) {
	for _, name := range slices.Sorted(slices.Values(tools)) {
		c.Tools = append(c.Tools, service.Tool{Name: name, Class: classes[name], Input: json.RawMessage(`{"type":"object"}`)})
	}
	return c
}

func (p *process) shopTool(name string) engine.Tool {
	tool := engine.Tool{Class: classes[name], Approval: name == guarded, Recalled: true, Execute: engine.Func(func(ctx context.Context, a engine.Attempt, o order) (engine.Reply, error) {
		return p.send(ctx, name, a, func() engine.Reply { return p.fill(name, a, p.step(o.Step)) })
	})}
	switch name {
	case brief:
		tool.KeyTTL = keyTTL
	case lookup:
		tool.Lookup, tool.InFlight = p.find, inFlight
	}
	return tool
}

// fill carries an order out, unless it is one that the shop knows for a duplicate.
func (w *world) fill(tool string, a engine.Attempt, s step) engine.Reply {
	used := engine.Usage{engine.Tokens: s.Uses, engine.Cost: s.Uses}
	seen, known := w.accepted[a.Key]
	spent := used
	if duplicate := known && (tool == keyed || tool == brief && time.Since(seen) < keyTTL+inFlight+w.leeway); !duplicate && slices.Contains(effects, tool) {
		w.accepted[a.Key], spent[engine.Effects] = time.Now(), 1
		w.happened[s.Name]++
		w.byTool[[2]string{tool, s.Name}] = true
		w.takeSigned(tool, a)
		w.useCoupons(s.Name)
		if w.happened[s.Name] > 1 {
			w.complain("the effect %s was repeated", s.Name)
		}
	}
	if s.Lap && w.runs[a.Run].start.Flow == callsFlow {
		spent[engine.Laps] = 1
	}
	w.spend(a, spent)
	if tool == read && !w.runs[a.Run].start.Preview && w.roll(3, "data", s.Name) > 0 {
		return engine.Reply{Value: "changed", Usage: used}
	}
	return engine.Reply{Value: s.Name, Usage: used}
}

func (p *process) find(ctx context.Context, a engine.Attempt) (engine.Reply, bool, error) {
	if err := p.travel(ctx, a, "lookup", 300*time.Millisecond); err != nil {
		return engine.Reply{}, false, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.trouble(a) == lostRequest && p.roll(2, "lookup", time.Now().UnixNano()) == 0 {
		return engine.Reply{}, false, errors.New("lookup lost")
	}
	_, found := p.accepted[a.Key]
	return engine.Reply{Value: "found"}, found, nil
}

// send is a request on its way to a receiver, and the reply on its way back. Once
// it has left, it arrives whatever becomes of its sender.
func (p *process) send(ctx context.Context, tool string, a engine.Attempt, serve func() engine.Reply) (engine.Reply, error) {
	if err := p.depart(tool, a); err != nil {
		return engine.Reply{}, err
	}
	type answer struct {
		engine.Reply
		error
	}
	trouble, back := p.trouble(a), make(chan answer, 1)
	p.afoot.Go(func() {
		time.Sleep(p.jitter(400*time.Millisecond, "there", a.Run, a.Call, a.Number))
		if trouble == lateRequest {
			back <- answer{error: errors.New("timed out")}
			time.Sleep(p.jitter(1500*time.Millisecond, "late", a.Run, a.Call, a.Number))
		}
		reply, err := p.receive(a, trouble, serve)
		if trouble != lateRequest {
			back <- answer{reply, err}
		}
	})
	var got answer
	select {
	case got = <-back:
	case <-ctx.Done():
	}
	way := 200 * time.Millisecond
	if trouble == lateReply {
		way = 8 * time.Second
	}
	if err := p.travel(ctx, a, "back", way); err != nil {
		return engine.Reply{}, err
	}
	return got.Reply, got.error
}

func (w *world) receive(a engine.Attempt, trouble Fault, serve func() engine.Reply) (engine.Reply, error) {
	if trouble != "" {
		w.strike(trouble)
	}
	switch {
	case trouble == lostRequest:
		return engine.Reply{}, errors.New("request lost")
	case trouble == busy, !w.waitInLine():
		return engine.Reply{}, &engine.Retry{Message: "busy"}
	case trouble == usageLimit:
		return engine.Reply{}, &engine.Retry{Message: "usage limit", After: w.jitter(10*time.Second, "limit", a.Run, a.Call, a.Number), Park: true}
	case trouble == refusal:
		return engine.Reply{}, &engine.Failure{Message: "refused"}
	case trouble == vagueError:
		return engine.Reply{}, &engine.Failure{Message: "error", Unsure: true}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	reply := serve()
	switch trouble {
	case lostReply:
		return engine.Reply{}, errors.New("reply lost")
	case actsAndErrs:
		return engine.Reply{Usage: reply.Usage}, &engine.Failure{Message: "error", Unsure: true}
	}
	return reply, nil
}

// waitInLine makes the shop slow under a wide fan-out: it serves one at a time, and turns away those past its queue.
func (w *world) waitInLine() bool {
	if w.job.Width < wide {
		return true
	}
	w.mu.Lock()
	wait := max(time.Until(w.free), 0) + serviceTime
	room := wait <= queue*serviceTime
	if room {
		w.free = time.Now().Add(wait)
	} else {
		w.struck[backlog] = true
	}
	w.mu.Unlock()
	if room {
		time.Sleep(wait)
	}
	return room
}

// depart lets an attempt leave its process. That of a frozen one leaves when it wakes.
func (p *process) depart(tool string, a engine.Attempt) error {
	p.mu.Lock()
	if !p.dead && !p.froze {
		p.vet(tool, a)
	}
	p.mu.Unlock()
	time.Sleep(p.jitter(5*time.Millisecond, "depart", a.Run, a.Call, a.Number))
	return p.awake(a.Run, a.Call)
}

// travel takes up to limit, or until a moment after ctx ends.
func (p *process) travel(ctx context.Context, a engine.Attempt, way string, limit time.Duration) error {
	select {
	case <-ctx.Done():
		time.Sleep(p.jitter(time.Millisecond, "cut", a.Run, a.Call))
	case <-time.After(p.jitter(limit, way, a.Run, a.Call, a.Number)):
	}
	return errors.Join(p.awake(a.Run, a.Call), ctx.Err())
}
