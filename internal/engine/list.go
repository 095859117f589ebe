package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// In a run that keeps a list (Start.KeepsList), and in all beneath it, an effect gets its intent only
// by taking an entry that a person has signed. One that finds none waits. When nothing else can go
// on, the run's flow hears of that (WhenUnlisted), and asks for all of them at once (SignFurther).

// An Effect is one entry of a list.
type Effect struct {
	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args,omitempty"`
	// Note is why it would need an approval of its own, which signing it gives; or why it was denied.
	Note string `json:"note,omitempty"`
	// Caveat is the end of Note, if that says that another run has made an effect with the call's identity. Which of two
	// runs comes second can differ between a preview and the real run, so it is no part of the key.
	Caveat string `json:"caveat,omitempty"`
	// Item is that of its call. See Call.Item.
	Item string `json:"item,omitempty"`
}

// Key is the same for an entry and for the call that may take it.
func (e Effect) Key() string { return callKey(e.Tool, e.Args, strings.TrimSuffix(e.Note, e.Caveat)) }

func callKey(tool string, args json.RawMessage, note string) string {
	// Only the order of keys and the spacing are made regular. Numbers keep every digit.
	regular := jsontext.Value(argsOrEmpty(args)).Clone()
	_ = regular.Format(jsontext.ReorderRawObjects(true)) // what has no such form stays as it is
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", tool, note, []byte(regular)))
	return hex.EncodeToString(sum[:16])
}

// A List is the effects that a run would have, for a person to sign.
type List struct {
	Effects []Effect `json:"effects"`
	// Guessed holds the effects whose arguments come from a made-up result. They are no part of what is signed.
	Guessed []Effect `json:"guessed,omitempty"`
	// Denied holds the calls that were refused in the preview.
	Denied []Effect `json:"denied,omitempty"`
	// Unknown says what the preview could not know.
	Unknown []string `json:"unknown,omitempty"`
	// Preview is the id of the run that it came from, if any.
	Preview string `json:"preview,omitempty"`
}

// ListIn returns the list that a record puts to a person, or nil.
func ListIn(r Record) (*List, error) {
	if r.Kind != KindRequest || r.Tool != ToolPerson || len(r.Payload) == 0 {
		return nil, nil
	}
	list := &List{}
	return list, json.Unmarshal(r.Payload, list)
}

// Sign is a call that asks a person to approve a list, less any entries that they strike out.
// It fails as denied if they reject it.
func Sign(name, text string, list List) Call {
	return Call{Name: name, Tool: ToolPerson, Args: list, Free: true, Final: true, builtin: builtin{ask: Approval, text: text}}
}

// SignFurther is Sign for the effects that wait for an entry, and for those in ahead that will find none.
func SignFurther(name, text string, ahead List) Call {
	return Call{Name: name, Tool: ToolPerson, Free: true, Final: true, builtin: builtin{ask: Approval, text: text, ahead: &ahead}}
}

// WhenUnlisted is a call that ends when its run can do nothing more until some effect has an entry.
func WhenUnlisted(name string) Call {
	return Call{Name: name, Tool: ToolWatch, Free: true, builtin: builtin{forUnlisted: true}}
}

// Listed reports whether the run's effects must be on a signed list, and whether it keeps that list.
func (r *Run) Listed() (listed, keeps bool) { return r.start.Listed, r.start.KeepsList }

// CodeStruck is the code of an effect that a person has struck off a list.
const CodeStruck = "struck"

var errStruck = &Failure{Code: CodeStruck, Message: "a person struck it off the list"}

// A signedList is what is left of the lists that a person has signed for a tree of runs.
type signedList struct {
	run     string
	replies *resultPool // of models, in the previews

	mu      sync.Mutex
	left    map[string]int // entries, by their key
	further map[string]bool
	refused map[string]*Failure
	strikes strikeOrder
	waiting map[*Pending]waitingEffect
	asked   int // how many have come to wait, to keep their order
}

type waitingEffect struct {
	Effect
	run string
	n   int
}

func (a *account) signedList() *signedList {
	for at := a; at != nil; at = at.parent {
		if at.list != nil {
			return at.list
		}
	}
	return nil
}

// openList reads what has been signed for the run, and what its tree has taken of that.
func (w *writer) openList() error {
	list := &signedList{
		run: w.id, replies: newResultPool(),
		left: map[string]int{}, further: map[string]bool{}, refused: map[string]*Failure{}, waiting: map[*Pending]waitingEffect{},
		strikes: strikeOrder{struck: map[string][]bool{}, met: map[string]int{}},
	}
	w.account.list = list
	w.listsRead = map[*request]bool{}
	if err := w.readLists(); err != nil {
		return err
	}
	apart := func(s Start) bool { return s.Preview || s.KeepsList }
	return w.engine.walkTree(w.id, apart, func(run string, r Record) {
		list.replies.noteReuse(run, r)
		list.strikes.note(r)
		switch {
		case r.Entry == "":
		case r.Kind == KindIntent:
			list.count(r.Entry, -1)
		default:
			list.count(r.Entry, 1)
		}
	})
}

// readLists adds the run's lists that have been decided since it last did. Those decisions must be on disk.
func (w *writer) readLists() error {
	list := w.account.list
	for _, q := range append(slices.Clip(w.inheritedList), w.requests...) {
		if q.keys == nil || q.decision == nil || w.listsRead[q] {
			continue
		}
		w.listsRead[q] = true
		if q.decision.Kind == Reject && q.repairs < w.repair.Number { // a repair asks again
			continue
		}
		list.add(q)
		if q.preview == "" {
			continue
		}
		if err := list.replies.fill(w.engine, q.preview, skipNone, func(intent Record) bool { return intent.Reusable }); err != nil {
			return err
		}
	}
	return nil
}

func (l *signedList) add(q *request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.strikes.add(q.strikes)
	struck := map[int]bool{}
	for _, n := range q.decision.Struck {
		struck[n] = true
	}
	for i, key := range q.keys {
		switch {
		case q.decision.Kind == Reject:
			l.refused[key] = &Failure{Code: CodeDenied, Message: rejection(q.decision)}
		case struck[i+1]:
			l.refused[key] = errStruck
		default:
			l.count(key, 1)
			if q.further {
				l.further[key] = true
			}
		}
	}
}

func (l *signedList) count(key string, n int) {
	l.left[key] += n
	if l.left[key] == 0 {
		delete(l.left, key)
		delete(l.further, key)
	}
}

func (l *signedList) giveBack(receipt Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count(receipt.Entry, 1)
	l.strikes.note(receipt)
}

// forget drops the waiting effects of a run that is about to ask for them again, or never will.
func (l *signedList) forget(run string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.waiting, func(_ *Pending, e waitingEffect) bool { return e.run == run })
}

// takeEntry lets an effect have its intent if an entry is left for it, and otherwise denies it or has it wait.
func (r *Run) takeEntry(p *Pending, intent *Record) bool {
	if !r.start.Listed || !intent.Class.Irreversible() || r.closing || p.entry.lost() > 0 {
		return true
	}
	effect := Effect{Tool: p.Tool, Args: p.args, Note: p.approval, Caveat: p.caveat, Item: r.itemOf(p)}
	key := effect.Key()
	if p.entry.listed == key {
		return true
	}
	list := r.account.signedList()
	if list == nil {
		r.deny(p, "its run has no signed list")
		return false
	}
	list.mu.Lock()
	defer list.mu.Unlock()
	delete(list.waiting, p)
	group := list.strikes.group(key, effect.Item)
	switch {
	case list.strikes.isNextStruck(group), list.left[key] <= 0 && list.refused[key] == errStruck:
		receipt := failureReceipt(errStruck, Usage{})
		receipt.Group = group
		list.strikes.note(receipt)
		r.strike(p, receipt)
	case list.left[key] > 0 && list.further[key] && r.pacing >= maxPaced: // thousands may have been waiting
		p.Paced = true
		r.paced = append(r.paced, p)
	case list.left[key] > 0:
		p.Paced = p.Paced || list.further[key]
		list.count(key, -1)
		intent.Entry, intent.Group = key, group
		list.strikes.note(*intent)
		return true
	case list.refused[key] != nil:
		r.fail(p, list.refused[key], Usage{})
	default:
		list.asked++
		list.waiting[p] = waitingEffect{effect, r.id, list.asked}
		p.unlisted = true
		r.withhold(p)
		r.blocked = append(r.blocked, p)
	}
	return false
}

// strike ends a call whose entry is struck out. That stands through a repair, so that the call keeps its place among identical ones.
func (r *Run) strike(p *Pending, receipt Record) {
	p.Final = p.Final || p.entry.attempts == 0
	r.withhold(p)
	r.finish(p, receipt)
}

// returnEntry gives back the entry of an effect that ends without having happened.
func (r *Run) returnEntry(p *Pending, receipt *Record) {
	c, list := p.entry, r.account.signedList()
	if c.listed == "" || list == nil || receipt.Error == "" || receipt.Code == CodeBadResult || receipt.Doubt {
		return
	}
	receipt.Entry = c.listed
	given := Record{Kind: KindReceipt, Entry: c.listed}
	if receipt.Code != CodeStruck {
		given.Group = list.strikes.group(c.listed, r.itemOf(p))
		receipt.Group = given.Group
	}
	r.after = append(r.after, func() { list.giveBack(given) }) // not before that is on disk, or a crash would leave it taken twice
}

// unsigned returns the effects that wait for an entry, and then those in ahead that will find none.
func (l *signedList) unsigned(ahead List) List {
	l.mu.Lock()
	defer l.mu.Unlock()
	var waiting []Effect
	for _, e := range slices.SortedFunc(maps.Values(l.waiting), func(a, b waitingEffect) int { return cmp.Compare(a.n, b.n) }) {
		waiting = append(waiting, e.Effect)
	}
	unsigned := []Effect{}
	chosen := map[string]int{}
	for _, effects := range [][]Effect{waiting, ahead.Effects} { // ahead has most of the waiting ones too
		needed := map[string]int{}
		for _, effect := range effects {
			key := effect.Key()
			needed[key]++
			if needed[key] > l.left[key]+chosen[key] && l.refused[key] == nil {
				chosen[key]++
				unsigned = append(unsigned, effect)
			}
		}
	}
	ahead.Effects = unsigned
	return ahead
}

// serveFurther is the body of SignFurther.
func (r *Run) serveFurther(p *Pending) {
	if r.replaying() {
		return
	}
	if r.account.list == nil {
		r.deny(p, "its run keeps no list")
		return
	}
	list := r.account.list.unsigned(*p.builtin.ahead)
	if len(list.Effects) == 0 {
		r.succeed(p, Reply{})
		return
	}
	args, err := payload(list)
	if err != nil {
		r.deny(p, err.Error())
		return
	}
	p.args = args
	r.ask(p, Approval, p.builtin.text)
}

// listDecided puts a decision on a list in force, and sends the effects that waited down the path again.
func (r *Run) listDecided() {
	if r.account.list == nil {
		return
	}
	if err := r.readLists(); err != nil {
		r.err = cmp.Or(r.err, err)
		return
	}
	for _, p := range r.timed() {
		if p.unlisted {
			r.timers[p].Stop()
			delete(r.timers, p)
			r.blocked = append(r.blocked, p)
		}
	}
	r.retry(func(p *Pending) bool { return p.unlisted })
}

func (r *Run) hasUnlisted() bool {
	return r.hasWaiting(func(p *Pending) bool { return p.unlisted })
}

// tellUnlisted ends the call of WhenUnlisted, if its time has come, and reports whether it did.
func (r *Run) tellUnlisted() bool {
	i := len(r.blocked) - 1 // the watch is among the last to have come, behind thousands
	for i >= 0 && !r.blocked[i].builtin.forUnlisted {
		i--
	}
	if i < 0 || r.replaying() || r.ctx.Err() != nil || r.draining() || r.interrupted != nil || !r.hasUnlisted() {
		return false
	}
	watch := r.blocked[i]
	r.blocked = slices.Delete(r.blocked, i, i+1)
	r.succeed(watch, Reply{})
	return true
}

// withhold journals the arguments of an effect that has stopped short of its intent, for the account of what was not attempted.
func (r *Run) withhold(p *Pending) {
	inDryRun := p.StandIn != nil && p.StandIn.Source != Reused && !p.isBuiltin()
	if !p.isEffect() && !inDryRun || p.withheld || p.entry.attempts > 0 || r.closing {
		return
	}
	p.withheld = true
	withheld := Record{Kind: KindWithheld, Call: p.Name, Tool: p.Tool, Item: r.itemOf(p), Payload: p.args}
	if p.StandIn != nil {
		withheld.StandIn = p.StandIn.Source
	}
	r.record(withheld)
}
