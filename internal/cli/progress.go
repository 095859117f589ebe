package cli

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/lapwing/lapwing/internal/agent"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/loop"
)

// progress shows a run as it is driven.
type progress struct {
	console *console
	run     string

	mu       sync.Mutex
	summary  engine.Summary
	at       time.Time // of the summary
	children map[string]engine.Usage
	doing    string
	since    time.Time
}

func (p *progress) watch(s engine.Summary, r engine.Record) {
	p.mu.Lock()
	if s.ID == p.run {
		p.summary, p.at = s, time.Now()
	}
	if lap, step, ok := loop.Step(r.Call); ok && r.Kind == engine.KindIntent {
		p.doing, p.since = childLabel(p.run, s.ID)+activity(lap, step), time.Now()
	} else if turn, step, ok := agent.Step(r.Call); ok && r.Kind == engine.KindIntent {
		p.doing, p.since = fmt.Sprintf("%sturn %d %s", childLabel(p.run, s.ID), turn, step), time.Now()
	}
	if s.Parent == p.run { // what a child spends is its parent's too
		for _, d := range []engine.Dimension{engine.Tokens, engine.Cost} {
			if before, known := p.children[s.ID]; known {
				p.summary.Used[d] += s.Used[d] - before[d]
			}
		}
		p.children[s.ID] = s.Used
	}
	p.mu.Unlock()

	// The run's own ending gets a fuller report, and a child's sleep is its parent's.
	if r.Kind == engine.KindState && (s.Flow == agent.Name || (s.ID == p.run) != (r.Outcome.State == engine.Sleeping)) {
		return
	}
	for _, e := range narrate(r) {
		if !e.minor && (!e.passing || !p.console.live) {
			p.console.say(e.tone, childLabel(p.run, s.ID)+e.text)
		}
	}
}

func childLabel(top, run string) string {
	if run == top {
		return ""
	}
	return "[" + strings.TrimPrefix(run, top+"/") + "] "
}

func (p *progress) status() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.summary
	if s.State == engine.Sleeping {
		return "sleeping until " + clock(s.Wake)
	}
	if p.doing == "" {
		return "starting"
	}
	s.Used[engine.Time] += time.Since(p.at).Milliseconds()
	s.Used[engine.Time] -= s.Used[engine.Time] % 1000
	return fmt.Sprintf("%s %s · %s", p.doing, time.Since(p.since).Truncate(time.Second), spent(s.Used, s.Budget))
}

// spent sets what was used beside the budget, leaving out what says nothing.
func spent(used engine.Usage, budget engine.Budget) string {
	var parts []string
	for _, d := range engine.Dimensions {
		limit, limited := budget[d]
		limited = limited && limit.Max != engine.Unlimited
		if chosen := limited && !limit.Default; !chosen && (d == engine.Steps || used[d] == 0 && d > engine.Time) {
			continue
		}
		part := d.Format(used[d])
		if limited {
			part += " of " + d.Format(limit.Max)
		}
		parts = append(parts, part+unit(d))
	}
	return strings.Join(parts, ", ")
}

// limits lists a budget.
func limits(budget engine.Budget) string {
	var parts []string
	for _, d := range engine.Dimensions {
		if limit := budget.Max(d); limit != engine.Unlimited {
			part := d.Format(limit) + unit(d)
			if d == engine.Cost && budget[d].Default {
				part += " where usage is priced"
			}
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ", ")
}

func unit(d engine.Dimension) string {
	if d == engine.Time || d == engine.Cost {
		return ""
	}
	return " " + d.String()
}

func clock(t time.Time) string { return t.Local().Format("Jan 2 15:04:05") }
