package engine

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A model need not say the same thing twice, so a run that follows a preview reuses its replies.
// A preview that looks ahead from a run under way reuses all that the run has done.

// A pastResult is how a call in another run ended.
type pastResult struct {
	value     json.RawMessage
	failure   *Failure // of an effect
	unsettled bool     // it is an effect that was sent, and has no receipt yet
}

// A resultPool holds results by the key of their call. Each is given out once, and then dropped.
type resultPool struct {
	mu      sync.Mutex
	results map[string]*itemResults
}

// itemResults are those of identical calls, in order for each item that made them.
type itemResults struct {
	byItem map[string][]pastResult
	shared bool // more than one item has made the call
}

func newResultPool() *resultPool { return &resultPool{results: map[string]*itemResults{}} }

func (o *resultPool) add(key, item string, results ...pastResult) {
	o.mu.Lock()
	defer o.mu.Unlock()
	same := o.resultsOf(key)
	same.byItem[item] = append(same.byItem[item], results...)
	same.shared = same.shared || len(same.byItem) > 1
}

func (o *resultPool) resultsOf(key string) *itemResults {
	if o.results[key] == nil {
		o.results[key] = &itemResults{byItem: map[string][]pastResult{}}
	}
	return o.results[key]
}

// addAll adds what is left in another pool. No run may be drawing on o yet.
func (o *resultPool) addAll(other *resultPool) {
	other.mu.Lock()
	defer other.mu.Unlock()
	for key, same := range other.results {
		for item, results := range same.byItem {
			o.add(key, item, results...)
		}
		if same.shared {
			o.resultsOf(key).shared = true
		}
	}
}

// take returns the item's own result. An item with none may have another's only if no other item made that
// call, since it is then the same work under a new name; or with anyItem, as for an effect, which must not be listed again.
func (o *resultPool) take(key, item string, anyItem bool) (result pastResult, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	same := o.results[key]
	if same == nil || len(same.byItem) == 0 {
		return pastResult{}, false
	}
	if same.byItem[item] == nil {
		if same.shared && !anyItem {
			return pastResult{}, false
		}
		item = slices.Min(slices.Collect(maps.Keys(same.byItem)))
	}
	results := same.byItem[item]
	same.byItem[item] = results[1:]
	if len(results) == 1 {
		delete(same.byItem, item)
	}
	if len(same.byItem) == 0 && !same.shared {
		delete(o.results, key)
	}
	return results[0], true
}

// noteReuse takes in a record of a run that has drawn on the pool in an earlier process.
func (o *resultPool) noteReuse(_ string, r Record) {
	if r.Kind == KindIntent && r.StandIn == Reused {
		o.take(callKey(r.Tool, r.Payload, ""), r.Item, true) // it did have a result, whoever's that was
	}
}

// fill adds the results of the chosen calls in a tree of runs.
func (o *resultPool) fill(e *Engine, id string, skip func(Start) bool, chosen func(intent Record) bool) error {
	past := pastCalls{latest: map[[2]string]*pastCall{}, failed: map[string][]*pastCall{}, withheld: map[[2]string]Record{}}
	err := e.walkTree(id, skip, func(run string, r Record) {
		switch {
		case (r.Kind == KindIntent || r.Kind == KindReopen) && r.Child == "" && chosen(r):
			past.begin(run, r)
		case r.Kind == KindWithheld && chosen(r):
			past.withheld[[2]string{run, r.Call}] = r
		case r.Kind == KindReceipt:
			past.end(run, r)
		case r.Kind == KindRepair:
			past.repair(run)
		}
	})
	for _, c := range past.all {
		if !c.dropped && (c.isEffect || !c.unsettled && c.failure == nil) { // any other call can be made again
			o.add(c.key, c.item, c.pastResult)
		}
	}
	return err
}

// pastCalls follows the calls of a tree of runs through their records. An effect that was sent is
// kept however it ended: a preview that made it afresh would list what may have happened.
type pastCalls struct {
	all    []*pastCall
	latest map[[2]string]*pastCall // by run and name
	failed map[string][]*pastCall  // by run, since its last repair

	withheld map[[2]string]Record // the effects that have had no attempt so far
}

type pastCall struct {
	pastResult
	key      string
	item     string
	isEffect bool
	doubt    bool // it failed, and may have happened
	repaired bool // it failed before a repair
	dropped  bool // its flow will not meet this failure again
}

func (s *pastCalls) begin(run string, r Record) {
	if earlier := s.latest[[2]string{run, r.Retries}]; earlier != nil && earlier.repaired {
		earlier.dropped = true
	}
	name := [2]string{run, r.Call}
	c := s.latest[name]
	if c == nil || !c.unsettled {
		c = &pastCall{pastResult: pastResult{unsettled: true}}
		s.latest[name] = c
		s.all = append(s.all, c)
	}
	c.key, c.item, c.isEffect = callKey(r.Tool, r.Payload, ""), r.Item, r.Class.Irreversible()
	delete(s.withheld, name)
}

func (s *pastCalls) end(run string, receipt Record) {
	name := [2]string{run, receipt.Call}
	// What a person has refused must fail in the preview too. What a rule has denied is judged again there.
	if asked, ok := s.withheld[name]; ok && receipt.Error != "" && !strings.HasPrefix(receipt.Error, RuleDenial) {
		asked.Class = Opaque // only effects are withheld
		s.begin(run, asked)
	}
	delete(s.withheld, name)
	c := s.latest[name]
	if c == nil || !c.unsettled {
		return
	}
	c.pastResult, c.doubt = pastResult{value: receipt.Payload}, receipt.Doubt
	if receipt.Error == "" {
		return
	}
	c.failure = &Failure{Code: receipt.Code, Message: receipt.Error}
	if !receipt.Final {
		s.failed[run] = append(s.failed[run], c)
	}
}

// repair drops the failures that surely did nothing. The others stand until a retry takes them up.
func (s *pastCalls) repair(run string) {
	for _, c := range s.failed[run] {
		c.repaired, c.dropped = true, !c.doubt
	}
	delete(s.failed, run)
}

// openLookahead gives a preview beneath a signed list the results so far of that list's runs.
func (w *writer) openLookahead(list *signedList) error {
	pool := newResultPool()
	if err := pool.fill(w.engine, list.run, isPreview, func(Record) bool { return true }); err != nil {
		return err
	}
	pool.addAll(list.replies)
	w.account.past = pool
	return w.engine.walkTree(w.id, skipNone, pool.noteReuse)
}

// reuse gives p the result of the same call in another run, if it is to have one.
func (r *Run) reuse(p *Pending) {
	if p.isBuiltin() || p.entry.attempts > 0 || p.reuseTried || r.replaying() {
		return
	}
	p.reuseTried = true
	var pool *resultPool
	for at := r.account; at != nil && pool == nil; at = at.parent {
		switch {
		case at.past != nil && (p.tool.Recalled || p.isEffect()):
			pool = at.past
		case at.list != nil && p.isReusable() && !r.start.Preview:
			pool = at.list.replies
		}
	}
	if pool == nil {
		return
	}
	result, ok := pool.take(callKey(p.Tool, p.args, ""), r.itemOf(p), p.isEffect())
	if !ok {
		return
	}
	p.StandIn = &StandIn{Result: result.value, Source: Reused, failure: result.failure}
	if result.unsettled && p.tool.MakeUp != nil {
		p.StandIn.Result, _ = p.tool.MakeUp(p.args) // its arguments passed when it was sent
	}
}

// itemOf returns the item of a call, within those of the runs above it.
func (r *Run) itemOf(p *Pending) string { return r.start.Item + p.Item }

func (p *Pending) isReused() bool { return p.StandIn != nil && p.StandIn.Source == Reused }

func (p *Pending) isReusable() bool { return p.tool.Reusable != nil && p.tool.Reusable(p.args) }
