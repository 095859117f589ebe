package report

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
)

// An EffectStatus says what became of an effect.
type EffectStatus string

// The statuses, in the order in which a person needs to see them.
const (
	InDoubt      EffectStatus = "in_doubt"
	Failed       EffectStatus = "failed"
	NotAttempted EffectStatus = "not_attempted"
	Done         EffectStatus = "done"
)

var effectStatuses = []EffectStatus{InDoubt, Failed, NotAttempted, Done}

// An Effect is one line in the account of what a run has moved. Scripts rely on it: add, and never change.
type Effect struct {
	Status EffectStatus    `json:"status"`
	Tool   string          `json:"tool"`
	Args   json.RawMessage `json:"args"`
	Result json.RawMessage `json:"result,omitempty"`
	// Detail is its error, or why it was not attempted.
	Detail string `json:"detail,omitempty"`
	// MayHaveHappened marks a failure whose error does not prove that nothing happened.
	MayHaveHappened bool   `json:"may_have_happened,omitempty"`
	Run             string `json:"run"`
	Call            string `json:"call,omitempty"`
	// Request and Entry place it in a list that was put to a person.
	Request string `json:"request,omitempty"`
	Entry   int    `json:"entry,omitempty"`
}

// An accountLine is an Effect while the records are being read.
type accountLine struct {
	Effect
	open     int    // attempts that may have happened
	key      string // of a list's entry, or of the entry that a call has taken
	gaveBack bool   // it surely did nothing, so another call may have taken its entry
	struck   bool   // it is a call that met a strike
	tried    bool   // it has had an attempt
	dropped  bool   // another line stands for it
}

type nameInRun struct{ run, name string }

// An account adds up the records of a tree of runs.
type account struct {
	lines     []*accountLine
	calls     map[nameInRun]*accountLine
	doubts    map[nameInRun]*accountLine   // by request
	lists     map[nameInRun][]*accountLine // by request
	untaken   map[string][]*accountLine    // the signed entries, by key
	keepsList map[string]bool
	replaced  map[string][]*accountLine // by run: the entries that its next list takes the place of
	untried   []*accountLine            // the calls that have failed with no attempt, since the last repair
	repaired  map[string][]*accountLine // by tool and arguments: such calls from before a repair, until they are made again
	omitted   int                       // effects that were done, and that a skim has left out
	err       error
}

// ReadEffects lists the effects of a run and of those beneath it, in order. It ends with the entries of lists that were not made.
func ReadEffects(runs *engine.Engine, id string) ([]Effect, error) {
	effects, _, err := readAccount(runs.WalkReal, id)
	return effects, err
}

// SkimEffects is ReadEffects in a time that does not grow with the run. Of a long run's effects that were done, it only counts most.
func SkimEffects(runs *engine.Engine, id string) (effects []Effect, omitted int, err error) {
	return readAccount(runs.SkimReal, id)
}

func readAccount(walk func(string, func(string, engine.Record)) error, id string) (effects []Effect, omitted int, err error) {
	a := &account{
		calls: map[nameInRun]*accountLine{}, doubts: map[nameInRun]*accountLine{}, lists: map[nameInRun][]*accountLine{},
		untaken: map[string][]*accountLine{}, keepsList: map[string]bool{}, replaced: map[string][]*accountLine{},
		repaired: map[string][]*accountLine{},
	}
	if err := walk(id, a.add); err != nil {
		return nil, 0, err
	}
	a.matchEntries()
	return a.effects(), a.omitted, a.err
}

func (a *account) add(run string, r engine.Record) {
	line := a.calls[nameInRun{run, r.Call}]
	switch {
	case engine.IsClosing(r.Call):
	case r.Kind == engine.KindCheckpoint:
		for _, tally := range r.Omitted {
			a.omitted += tally.Effects()
		}
	case r.Kind == engine.KindStart:
		a.keepsList[run] = r.Start.KeepsList
	case r.Kind == engine.KindWithheld && r.StandIn == "":
		a.line(run, r)
	case r.Kind == engine.KindIntent && r.Held:
		a.line(run, r).Detail = "held in a preview"
	case r.Kind == engine.KindIntent && r.Class.Irreversible(), r.Kind == engine.KindReopen:
		a.addAttempt(run, r)
	case r.Kind == engine.KindRequest && line != nil:
		a.doubts[nameInRun{run, r.Request.ID}] = line
	case r.Kind == engine.KindRequest:
		a.addList(run, r)
	case r.Kind == engine.KindDecision:
		a.addDecision(run, r.Decision)
	case r.Kind == engine.KindRepair:
		a.addRepair(run)
	case line != nil:
		line.settle(r)
		if r.Kind == engine.KindReceipt && !line.tried && r.Error != "" {
			a.untried = append(a.untried, line)
		}
	}
}

func (a *account) line(run string, r engine.Record) *accountLine {
	name := nameInRun{run, r.Call}
	if a.calls[name] == nil {
		a.calls[name] = &accountLine{Effect: Effect{Status: NotAttempted, Tool: r.Tool, Run: run, Call: r.Call}}
		a.lines = append(a.lines, a.calls[name])
		a.dropRepaired(r)
	}
	a.calls[name].Args = r.Payload
	return a.calls[name]
}

// addRepair notes the calls that a repair may make again under other names: those of the run, and of the children that start afresh.
func (a *account) addRepair(run string) {
	a.untried = slices.DeleteFunc(a.untried, func(l *accountLine) bool {
		again := l.Run == run && !l.struck || strings.HasPrefix(l.Run, run+"/")
		if again {
			a.repaired[sameness(l.Tool, l.Args)] = append(a.repaired[sameness(l.Tool, l.Args)], l)
		}
		return again
	})
}

// dropRepaired has a new call stand for one like it that got no attempt before a repair.
func (a *account) dropRepaired(r engine.Record) {
	if len(a.repaired) == 0 {
		return
	}
	if earlier := takeFirst(a.repaired, sameness(r.Tool, r.Payload)); earlier != nil {
		earlier.dropped = true
	}
}

// sameness is the same for calls with the same tool and arguments.
func sameness(tool string, args json.RawMessage) string {
	return engine.Effect{Tool: tool, Args: args}.Key()
}

// takeFirst removes and returns the first line under a key that has not been dropped, or nil.
func takeFirst(lines map[string][]*accountLine, key string) *accountLine {
	for len(lines[key]) > 0 {
		first := lines[key][0]
		lines[key] = lines[key][1:]
		if !first.dropped {
			return first
		}
	}
	return nil
}

func (a *account) addAttempt(run string, r engine.Record) {
	line := a.line(run, r)
	line.Status, line.Detail, line.MayHaveHappened, line.tried = InDoubt, "", false, true
	line.gaveBack = false
	line.open++
	if earlier := a.calls[nameInRun{run, r.Retries}]; earlier != nil && earlier != line {
		earlier.dropped = true
		line.key = earlier.key
	}
	line.key = cmp.Or(r.Entry, line.key)
}

func (l *accountLine) settle(r engine.Record) {
	switch {
	case r.Kind == engine.KindAbsent:
		l.neverHappened()
	case r.Kind == engine.KindFault:
		l.Detail = r.Error
		if !r.Doubt {
			l.open--
		}
		if l.open == 0 {
			l.neverHappened()
		}
	case r.Kind == engine.KindReceipt && r.StandIn == engine.Reused: // another run made it, and has its line
		l.dropped = true
	case r.Kind != engine.KindReceipt, !l.tried && r.Error == "":
	case !l.tried:
		l.Detail, l.struck = r.Error, r.Code == engine.CodeStruck
	case r.Error == "" || r.Code == engine.CodeBadResult:
		l.Status, l.Result, l.Detail, l.open = Done, r.Payload, r.Error, 0
	default:
		// An earlier release marked no receipt as refused, and so none as in doubt.
		l.MayHaveHappened = r.Doubt || l.open > 0 && !r.Refused
		l.Status, l.Detail, l.open = Failed, r.Error, 0
		l.gaveBack = r.Entry != ""
	}
}

func (l *accountLine) neverHappened() { l.Status, l.open = NotAttempted, 0 }

func (a *account) addList(run string, r engine.Record) {
	list, err := engine.ListIn(r)
	if err != nil {
		a.err = err
	}
	if list == nil {
		return
	}
	for _, entry := range a.replaced[run] {
		entry.dropped = true
	}
	var entries []*accountLine
	for i, e := range list.Effects {
		entry := &accountLine{Effect: Effect{Status: NotAttempted, Tool: e.Tool, Args: e.Args, Detail: notSigned, Run: run, Request: r.Request.ID, Entry: i + 1}}
		entry.key = e.Key()
		entries = append(entries, entry)
	}
	a.lines = append(a.lines, entries...)
	a.lists[nameInRun{run, r.Request.ID}] = entries
	a.replaced[run] = entries
}

// The details of entries that no call has taken.
const (
	notSigned        = "not signed"
	struckOut        = "struck out"
	signedAndNotMade = "signed, and not made"
)

func (a *account) addDecision(run string, d *engine.Decision) {
	request := nameInRun{run, d.Request}
	if line := a.doubts[request]; line != nil && d.Kind == engine.NotDone {
		line.neverHappened()
	}
	entries, isList := a.lists[request]
	for _, n := range d.Struck {
		if n >= 1 && n <= len(entries) {
			entries[n-1].Detail = struckOut
		}
	}
	for _, entry := range entries {
		switch {
		case d.Kind == engine.Reject:
			entry.Detail = "rejected"
		case entry.Detail != struckOut:
			entry.Detail = signedAndNotMade
			a.untaken[entry.key] = append(a.untaken[entry.key], entry)
		}
	}
	if isList && d.Kind == engine.Approve && a.keepsList[run] { // a further list adds to it
		delete(a.replaced, run)
	}
}

// matchEntries has each call stand for the entry that it took. A child's records may come before the list that it drew on.
// A call that gave its entry back stands for it only if no other has taken it since.
func (a *account) matchEntries() {
	for _, gaveBack := range []bool{false, true} {
		for _, call := range a.lines {
			if call.Call == "" || call.dropped || call.gaveBack != gaveBack {
				continue
			}
			if entry := takeFirst(a.untaken, call.key); entry != nil {
				entry.dropped = true
				call.Request, call.Entry = entry.Request, entry.Entry
			}
		}
	}
}

// effects leaves out a call that was not attempted if an entry of a list says the same. A signed entry gets its reason.
func (a *account) effects() []Effect {
	lines := slices.DeleteFunc(a.lines, func(l *accountLine) bool { return l.dropped })
	struck, others := map[string][]*accountLine{}, map[string][]*accountLine{}
	var entries []*accountLine
	for _, l := range lines {
		if l.Call != "" {
			continue
		}
		entries = append(entries, l)
		alike := others
		if l.Detail == struckOut {
			alike = struck
		}
		alike[sameness(l.Tool, l.Args)] = append(alike[sameness(l.Tool, l.Args)], l)
	}
	effects := []Effect{}
	for _, l := range lines {
		if l.Call == "" {
			continue
		}
		var entry *accountLine
		if !l.tried && !l.struck {
			entry = takeFirst(others, sameness(l.Tool, l.Args))
		}
		if !l.tried && entry == nil {
			entry = takeFirst(struck, sameness(l.Tool, l.Args))
		}
		switch {
		case entry == nil:
			effects = append(effects, l.Effect)
		case entry.Detail == signedAndNotMade && l.Detail != "":
			entry.Detail = l.Detail
		}
	}
	for _, entry := range entries {
		effects = append(effects, entry.Effect)
	}
	return effects
}
