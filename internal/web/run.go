package web

import (
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/report"
)

// A run is where a run stands, and an index of its records. The index holds
// only places: a page of it reads its few records from the journal.
type run struct {
	engine.Status
	follower *engine.Follower
	bytes    int            // roughly, that it holds
	records  int            // that it has read, those of the runs beneath it included
	settings *flow.Settings // read when first needed
	hasAgent bool           // read with settings
	review   keptReview
	flows    map[string]flow.Descriptor // of this run, and of each beneath it that is under way

	// These are the run's own.
	calls        []*call
	history      []int64
	tools        map[string]*tally
	loopHistory  loop.History
	prompts      map[int]int64 // the record that began each lap's agent
	gates        map[int]int64 // and the one that began its gate
	board        *board        // made when first needed
	work         string        // the run that did its work when it had childrenSeen children
	childrenSeen int

	// These take in the runs beneath it too.
	beneath  int
	effects  []*call
	denials  []denial
	open     map[callName]*call
	loops    map[string]*loopState
	steering report.Steering

	// A skim of a long run leaves calls out of the lists above.
	abridged                     bool
	omittedCalls, omittedEffects int
}

type callName struct{ run, call string }

// A call is the record that has a call's arguments, and the latest of it.
type call struct {
	run         string
	first, last int64
	effect      bool
	nth         int // among those of its remark, if an agent CLI made it
}

// A tally adds up the calls of one tool that are over.
type tally struct {
	Tool    string  `json:"tool"`
	Calls   int     `json:"calls"`
	Failed  int     `json:"failed"`
	Tokens  int64   `json:"tokens"`
	CostUSD float64 `json:"cost_usd"`
}

func newRun(e *engine.Engine, id string, d depth) *run {
	r := &run{tools: map[string]*tally{}, prompts: map[int]int64{}, gates: map[int]int64{}, open: map[callName]*call{}, flows: map[string]flow.Descriptor{}, loops: map[string]*loopState{}}
	follow := e.FollowSkimming
	if d == whole {
		follow = e.Follow
	}
	r.ID, r.follower = id, follow(id, r.add)
	return r
}

func (r *run) add(id string, record engine.Record) {
	r.records++
	r.bytes += 32
	if record.Kind == engine.KindStart || record.Kind == engine.KindRequest || record.Child != "" {
		r.bytes += 1024 // the follower keeps these
	}
	if record.Kind == engine.KindStart {
		r.flows[id] = flows.Of(record.Start.Flow)
	}
	for nth := range denialsIn(r.flows[id], record) {
		r.denials = append(r.denials, denial{id, record.Seq, nth})
	}
	if record.Kind == engine.KindReceipt && record.Tool == engine.ToolChild {
		if ended := flow.Payload[engine.Ended](record); ended.State == engine.Succeeded { // any other may go on after a repair
			delete(r.flows, ended.ID)
		}
	}
	switch record.Kind {
	case engine.KindIntent, engine.KindFault, engine.KindAbsent, engine.KindReceipt, engine.KindRequest, engine.KindWithheld, engine.KindReopen:
		r.addCall(id, record)
	}
	for _, omitted := range record.Omitted {
		r.addOmitted(id, omitted)
	}
	r.addToLoop(id, record)
	r.steering.Add(id, record)
	if record.Kind == engine.KindSteer {
		r.bytes += len(record.Steer.Text)
	}
	if id != r.ID {
		if record.Kind == engine.KindStart {
			r.beneath++
		}
		return
	}
	for nth := range rules.OutsideCallsIn(record) {
		r.calls = append(r.calls, &call{run: id, first: record.Seq, last: record.Seq, nth: nth})
	}
	switch record.Kind {
	case engine.KindIntent, engine.KindCharge, engine.KindFault, engine.KindAbsent, engine.KindTick, engine.KindCheckpoint, engine.KindWithheld, engine.KindPostponed, engine.KindReopen:
	case engine.KindReceipt:
		r.countReceipt(record)
	default:
		r.history = append(r.history, record.Seq)
		r.bytes += len(record.Payload)
	}
	r.addToLap(record)
}

func (r *run) addCall(id string, record engine.Record) {
	name := callName{id, record.Call}
	c := r.open[name]
	if c == nil {
		c = &call{run: id, first: record.Seq}
		r.open[name] = c
		if id == r.ID {
			r.calls = append(r.calls, c)
		}
	}
	c.last = record.Seq
	if record.Kind == engine.KindReceipt {
		delete(r.open, name)
	}
	attempted := record.Kind == engine.KindIntent || record.Kind == engine.KindReopen
	if attempted && record.Class.Irreversible() && !c.effect && !engine.IsClosing(record.Call) {
		c.first, c.effect = record.Seq, true
		r.effects = append(r.effects, c)
	}
}

func (r *run) addOmitted(id string, omitted engine.Tally) {
	r.abridged = true
	r.omittedEffects += omitted.Effects()
	if id == r.ID {
		r.omittedCalls += omitted.Calls
		r.count(omitted)
	}
}

func (r *run) countReceipt(receipt engine.Record) {
	one := engine.Tally{Tool: receipt.Tool, Calls: 1, Reported: receipt.Usage}
	if receipt.Error != "" {
		one.Failed = 1
	}
	r.count(one)
}

func (r *run) count(calls engine.Tally) {
	t := r.tools[calls.Tool]
	if t == nil {
		t = &tally{Tool: calls.Tool}
		r.tools[calls.Tool] = t
	}
	t.Calls += calls.Calls
	t.Failed += calls.Failed
	t.Tokens += calls.Reported[engine.Tokens]
	t.CostUSD += dollars(calls.Reported)
}

func (r *run) addToLap(record engine.Record) {
	n, step, inLap := loop.Step(record.Call)
	if !inLap {
		return
	}
	_ = r.loopHistory.Add(record) // the chain has vouched for it, and a field that does not fit only goes unshown
	switch began := record.Kind == engine.KindIntent; {
	case began && step == loop.StepAgent:
		r.prompts[n] = record.Seq
	case began && (step == loop.StepGate || step == loop.StepAdmit):
		r.gates[n] = record.Seq
	case record.Kind == engine.KindReceipt:
		r.bytes += len(record.Payload)
	}
}

func dollars(u engine.Usage) float64 { return float64(u[engine.Cost]) / engine.Dollar }
