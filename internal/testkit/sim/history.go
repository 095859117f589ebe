package sim

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
)

// A History is what came of a scenario.
type History struct {
	Err    error    // the guarantees that it broke
	Flows  []string // of the runs that began: "loop", "loop in plan", "deputy"
	Struck []Fault
	Writes int
	log    []entry
}

func (w *world) history() History {
	flows := map[string]bool{}
	for _, r := range w.runs {
		if r.parent == nil {
			flows[r.start.Flow] = true
			continue
		}
		if r.start.LooksAhead {
			flows["further list"] = true
		} else if r.start.Preview {
			flows["preview"] = true
		}
		flows[r.start.Flow+" in "+r.parent.start.Flow] = true
		if r.start.Deputy {
			flows["deputy"] = true
		}
		if r.parent.job.Jobs > 0 {
			flows["merge queue"] = true
		}
	}
	for _, e := range w.log {
		switch {
		case e.Kind == engine.KindRepair:
			flows["repair of "+w.runs[e.run].start.Flow] = true
		case e.Kind == engine.KindReopen:
			flows["retry in doubt"] = true
		case e.Kind == engine.KindIntent && e.Retries != "":
			flows["child that goes on"] = true
		case e.Outcome != nil && e.Outcome.Behind:
			flows["stop behind a turn"] = true
		case e.Code == engine.CodeStruck:
			flows["struck effect"] = true
		}
	}
	return History{errors.Join(w.complaints...), slices.Sorted(maps.Keys(flows)), slices.Sorted(maps.Keys(w.struck)), w.writes, w.log}
}

// Digest is the same for two histories in which the same things happened in the
// same order, however their times, amounts and random keys differ.
func (h History) Digest() [sha256.Size]byte {
	var all []byte
	for _, e := range h.log {
		if e.Kind != engine.KindTick {
			all = fmt.Appendln(all, e.run, e.Kind, e.Call, e.Tool, e.Error != "", e.news())
		}
	}
	return sha256.Sum256(all)
}

func (e entry) news() string {
	switch {
	case e.Start != nil:
		return e.Start.Flow
	case e.Outcome != nil:
		return e.Outcome.String()
	case e.Request != nil:
		return e.Request.ID + " " + string(e.Request.Kind)
	case e.Decision != nil:
		return e.Decision.Request + " " + string(e.Decision.Kind)
	}
	return ""
}

// String lists what is on the disk, a record a line.
func (h History) String() string {
	var b strings.Builder
	for _, e := range h.log {
		usage, _ := e.Usage.MarshalJSON() // it cannot fail
		if e.Budget != nil {
			usage = fmt.Append(nil, e.Budget)
		}
		fmt.Fprintf(&b, "%s %-6s %-8s %s %s %s %.70s %s\n", e.Time().UTC().Format("15:04:05.000"), e.run, e.Kind, e.Call, e.Tool, usage, e.Error, e.news())
	}
	fmt.Fprintf(&b, "struck: %q\n", h.Struck)
	return b.String()
}
