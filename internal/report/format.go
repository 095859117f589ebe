package report

import (
	"maps"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/text/tone"
	"golang.org/x/crypto/ssh"
)

// Spent sets what a run has used beside its budget.
func Spent(s engine.Status) string {
	budget := maps.Clone(s.Start.Budget)
	if len(s.Children) > 0 && s.Used[engine.Laps] == 0 { // the laps of its tasks are theirs
		delete(budget, engine.Laps)
	}
	return spent(s.Used, budget)
}

func spent(used engine.Usage, budget engine.Budget) string {
	var parts []string
	for _, d := range engine.Dimensions {
		if !worthShowing(d, used, budget) {
			continue
		}
		switch limit := budget.Max(d); {
		case limit != engine.Unlimited:
			parts = append(parts, d.Format(used[d])+" of "+d.Format(limit)+unit(d))
		case used[d] == 1:
			parts = append(parts, d.Format(1)+strings.TrimSuffix(unit(d), "s"))
		default:
			parts = append(parts, d.Format(used[d])+unit(d))
		}
	}
	return strings.Join(parts, ", ")
}

// worthShowing leaves out the dimensions that would say nothing.
func worthShowing(d engine.Dimension, used engine.Usage, budget engine.Budget) bool {
	limited := budget.Max(d) != engine.Unlimited
	switch {
	case limited && !budget[d].Default, d == engine.Time:
		return true
	case d == engine.Steps:
		return false
	}
	return used[d] > 0 || d == engine.Laps && limited
}

// Limits lists a budget.
func Limits(budget engine.Budget) string {
	var parts []string
	for _, d := range engine.Dimensions {
		limit := budget.Max(d)
		if limit == engine.Unlimited {
			continue
		}
		part := d.Format(limit) + unit(d)
		if d == engine.Cost && budget[d].Default {
			part += " where usage is priced"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

func unit(d engine.Dimension) string {
	if d == engine.Time || d == engine.Cost {
		return ""
	}
	return " " + d.String()
}

// Clock writes a time in this machine's zone.
func Clock(t time.Time) string { return t.Local().Format("Jan 2 15:04:05") }

// ToneOf is how a state is shown.
func ToneOf(state engine.State) tone.Tone {
	switch state {
	case engine.Succeeded:
		return tone.Good
	case engine.Failed:
		return tone.Bad
	}
	return tone.Warning
}

// Headline gives an outcome with its reason.
func Headline(o engine.Outcome) string {
	line := string(o.State)
	if o.Cause != "" {
		line += " (" + string(o.Cause) + ")"
	}
	if o.State == engine.Sleeping && !o.Paused {
		line += " until " + Clock(o.Wake)
	}
	if o.Detail != "" && o.State != engine.NeedsHuman { // its requests say that
		line += ": " + strings.ReplaceAll(o.Detail, "\n", "\n  ")
	}
	return line
}

// Fingerprint names a public key, given as a line of an authorized_keys file, as ssh-keygen -l does.
func Fingerprint(line string) string {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil {
		return "an unreadable key"
	}
	return ssh.FingerprintSHA256(key)
}

// childLabel marks a line that is about a run beneath top. It has the whole id, since a
// number alone would pass for a task's, and tasks do not begin in the order of theirs.
func childLabel(top, run string) string {
	if run == top {
		return ""
	}
	return "[" + run + "] "
}
