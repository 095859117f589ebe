package sim

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/program"
)

// lists is the world's own count of what a person has signed.
type lists struct {
	offered map[[2]string][]signedOrder // by run and request
	signed  map[signedOrder]int         // ever
	used    map[signedOrder]int
}

type signedOrder struct {
	tool string
	order
}

func newLists() lists {
	return lists{offered: map[[2]string][]signedOrder{}, signed: map[signedOrder]int{}, used: map[signedOrder]int{}}
}

func signedOrderOf(tool string, args json.RawMessage) signedOrder {
	o := signedOrder{tool: tool}
	_ = json.Unmarshal(args, &o.order) // the shop has read them too
	return o
}

func (w *world) inspectList(e entry) {
	if list, _ := engine.ListIn(e.Record); list != nil {
		request := [2]string{e.run, e.Request.ID}
		for _, effect := range list.Effects {
			w.offered[request] = append(w.offered[request], signedOrderOf(effect.Tool, effect.Args))
		}
	}
	if e.Decision == nil || e.Decision.Kind != engine.Approve {
		return
	}
	for i, o := range w.offered[[2]string{e.run, e.Decision.Request}] {
		if !slices.Contains(e.Decision.Struck, i+1) {
			w.signed[o]++
		}
	}
}

// takeSigned complains of an effect that has happened in a run under a list, with no entry of its own.
func (w *world) takeSigned(tool string, a engine.Attempt) {
	top := w.runs[root]
	if !top.job.Preview && top.start.Flow != program.TaskFlow {
		return
	}
	o := signedOrderOf(tool, a.Args)
	w.used[o]++
	if w.used[o] > w.signed[o] {
		w.complain("%s %s happened without a signed entry", a.Run, a.Call)
	}
}

// strikeOut picks every entry that the person has signed before, and now and then another.
func (w *world) strikeOut(q engine.Request) (struck []int) {
	seen := map[signedOrder]bool{}
	for i, effect := range q.Effects {
		o := signedOrderOf(effect.Tool, effect.Args)
		if w.signed[o] > 0 || seen[o] || strings.Contains(effect.Note, secondTime) || w.roll(6, "strike", q.ID, i) == 0 {
			struck = append(struck, i+1)
		}
		seen[o] = true
	}
	return struck
}
