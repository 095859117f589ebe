package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/machine/state"
)

// A model that sends its code again starts another run. So the runs of code mode share the
// identities of `once`: each reads in the others' journals what they have done.
// Within one tree of runs, the engine sees to that.

// An otherCall is what another run has done for an identity.
type otherCall struct {
	Run    string          `json:"run"`
	Args   string          `json:"args,omitempty"` // their digest
	Done   bool            `json:"done,omitempty"` // or else it may have happened, or may yet
	Result json.RawMessage `json:"result,omitempty"`
}

// otherRuns are those in the scope of one tree's identities.
type otherRuns struct {
	host  *flow.Host
	run   string
	start engine.Start
	scope string

	mu   sync.Mutex
	turn *flock.Flock // nil until the tree has the workspace's turn
	runs []*otherRun  // newest first
	read bool
}

// An otherRun is what one run's journal says of identities.
type otherRun struct {
	id      string
	state   engine.State          // of its top-level run
	calls   map[string]*otherCall // by identity
	planned map[string]bool       // the identities that it will make a call for, if it goes on
	asking  map[string]string     // identities, by the calls that have yet to hear whether they are free
}

type opener = func(context.Context) (release func(engine.State), err error)

// openTrees holds the otherRuns of each top-level run that is being driven, so that those beneath it need not read them again.
type openTrees struct{ byTop sync.Map }

// join returns a run's otherRuns, and what opens the run in place of open.
func (t *openTrees) join(own *otherRuns, p program.Program, open opener) (*otherRuns, opener) {
	if top, ok := t.byTop.Load(engine.TopID(own.run)); ok && own.start.Parent != "" {
		return top.(*otherRuns), open
	}
	if own.scope != program.OnceInWorkspace {
		return own, open
	}
	return own, func(ctx context.Context) (func(engine.State), error) {
		if namesOnce(own.start, p) {
			if err := own.takeTurn(ctx); err != nil {
				return nil, err
			}
		}
		release, err := open(ctx)
		if err != nil {
			own.endTurn()
			return nil, err
		}
		t.byTop.Store(own.run, own)
		return func(state engine.State) {
			release(state)
			t.byTop.Delete(own.run)
			own.endTurn()
		}, nil
	}
}

// namesOnce reports whether a run is to take the turn as it opens. Any other takes it when it first asks about an identity.
// A resumed run does not ask again, and without the turn its calls under way would need a person in other runs.
func namesOnce(start engine.Start, p program.Program) bool {
	hasEffects := start.Parent == "" && len(p.Catalog.Irreversible()) > 0
	return hasEffects && strings.Contains(p.Source.Files[p.Source.Entry], "once")
}

// takeTurn has the trees that use `once` driven one at a time, so that the second finds the result of the first.
func (o *otherRuns) takeTurn(ctx context.Context) error {
	if o.turn != nil {
		return nil
	}
	const retry = 20 * time.Millisecond
	lock := flock.New(state.Folder(o.host.Home).Lock("once-" + digest([]byte(o.start.Workspace))))
	if _, err := lock.TryLockContext(ctx, retry); err != nil {
		return err
	}
	o.turn = lock
	return nil
}

func (o *otherRuns) endTurn() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.turn != nil {
		_ = o.turn.Close() // the lock ends with the process anyway
	}
	o.turn, o.read = nil, false
}

// find returns nil if no other run has a claim on an identity.
func (o *otherRuns) find(ctx context.Context, identity string) (*otherCall, error) {
	if o.scope != program.OnceInWorkspace {
		return nil, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.takeTurn(ctx); err != nil {
		return nil, err
	}
	if !o.read { // all take turns, so one reading stays true
		if err := o.readAll(); err != nil {
			return nil, err
		}
	}
	var found *otherCall
	for _, run := range o.runs {
		call := run.claimOn(identity)
		if call != nil && call.Done {
			return call, nil
		}
		found = cmp.Or(found, call)
	}
	return found, nil
}

func (o *otherRuns) readAll() error {
	summaries, err := o.host.Runs.List("")
	if err != nil {
		return err
	}
	var runs []*otherRun
	for _, summary := range summaries {
		if !o.inScope(summary) {
			continue
		}
		byID := map[string]*otherRun{}
		err := o.host.Runs.WalkReal(summary.ID, func(id string, r engine.Record) {
			if byID[id] == nil {
				byID[id] = &otherRun{id: id, state: summary.State, calls: map[string]*otherCall{}, planned: map[string]bool{}, asking: map[string]string{}}
				runs = append(runs, byID[id])
			}
			byID[id].apply(r)
		})
		if err != nil {
			return err
		}
	}
	o.runs, o.read = runs, true
	return nil
}

// inScope keeps the workspace's runs that could go on and those that ended
// within a day: an identity such as an order's number may come round again.
func (o *otherRuns) inScope(run engine.Summary) bool {
	if run.Flow != program.Flow || run.ID == o.run {
		return false
	}
	lastRecord := time.UnixMilli(max(run.Created, run.Updated))
	current := run.State != engine.Succeeded || time.Since(lastRecord) < engine.DefaultKeyTTL
	return current && run.Parent == "" && run.ID != engine.TopID(o.run) && run.Workspace == o.start.Workspace && strings.HasPrefix(run.Title, program.CodeTitle)
}

// claimOn returns what the run has done for an identity, or may yet do.
func (run *otherRun) claimOn(identity string) *otherCall {
	if call := run.calls[identity]; call != nil {
		return call
	}
	mayGoOn := run.state != engine.Succeeded && run.state != engine.Failed // a repair asks afresh
	if mayGoOn && run.planned[identity] {
		return &otherCall{Run: run.id}
	}
	return nil
}

func (run *otherRun) apply(r engine.Record) {
	identity, args, isOnce := engine.SplitOnce(r.Call)
	switch {
	case What(r.Call) == claimCalls && r.Kind == engine.KindIntent:
		run.asking[r.Call] = flow.Payload[cached](r).Once
	case What(r.Call) == claimCalls && r.Kind == engine.KindReceipt:
		if r.Error == "" && flow.Payload[*otherCall](r) == nil {
			run.planned[run.asking[r.Call]] = true
		}
		delete(run.asking, r.Call)
	case !isOnce || r.Tool == engine.ToolPerson || run.calls[identity] != nil && run.calls[identity].Done:
	case r.Kind == engine.KindWithheld:
		run.planned[identity] = true
	case r.Kind == engine.KindIntent, r.Kind == engine.KindReopen:
		run.calls[identity] = &otherCall{Run: run.id, Args: args}
	case r.Kind == engine.KindReceipt && r.Error == "":
		run.calls[identity] = &otherCall{Run: run.id, Args: args, Done: true, Result: r.Payload}
	case r.Kind == engine.KindReceipt && !r.Doubt && r.Code != engine.CodeBadResult:
		delete(run.calls, identity)
		delete(run.planned, identity)
	}
}
