package cli

import (
	"maps"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/text"
)

// spent sets what was used beside the budget, leaving out what says nothing.
func spent(used engine.Usage, budget engine.Budget) string {
	var parts []string
	for _, d := range engine.Dimensions {
		limit, limited := budget[d]
		limited = limited && limit.Max != engine.Unlimited
		if chosen := limited && !limit.Default; !chosen && (d == engine.Steps || used[d] == 0 && (d > engine.Time || d == engine.Laps && !limited)) {
			continue
		}
		part := d.Format(used[d]) + unit(d)
		if limited {
			part = d.Format(used[d]) + " of " + d.Format(limit.Max) + unit(d)
		} else if used[d] == 1 && unit(d) != "" {
			part = strings.TrimSuffix(part, "s")
		}
		parts = append(parts, part)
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

// spentBy says what a run used. The laps of its tasks are theirs, and not its own.
func spentBy(s engine.Status) string {
	budget := maps.Clone(s.Start.Budget)
	if len(s.Children) > 0 && s.Used[engine.Laps] == 0 {
		delete(budget, engine.Laps)
	}
	return spent(s.Used, budget)
}

func metered(used engine.Usage) string {
	var parts []string
	for _, d := range []engine.Dimension{engine.Tokens, engine.Cost} {
		if used[d] > 0 {
			parts = append(parts, d.Format(used[d])+unit(d))
		}
	}
	return strings.Join(parts, ", ")
}

func stateTone(state engine.State) tone {
	switch state {
	case engine.Succeeded:
		return good
	case engine.Failed:
		return bad
	}
	return warning
}

func headline(o engine.Outcome) string {
	line := string(o.State)
	if o.Cause != "" {
		line += " (" + string(o.Cause) + ")"
	}
	if o.State == engine.Sleeping && !o.Paused {
		line += " until " + clock(o.Wake)
	}
	if o.Detail != "" && o.State != engine.NeedsHuman { // its requests say that
		line += ": " + strings.ReplaceAll(o.Detail, "\n", "\n  ")
	}
	return line
}

func lastLines(s string, n int) string {
	lines := strings.Split(s, "\n")
	if len(lines) > n {
		lines = append([]string{"…"}, lines[len(lines)-n:]...)
	}
	for i, line := range lines {
		lines[i] = text.Head(line, 400)
	}
	return strings.Join(lines, "\n")
}

func childLabel(top, run string) string {
	if run == top {
		return ""
	}
	return "[" + strings.TrimPrefix(run, top+"/") + "] "
}
