package loop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text"
)

func resultOf(host *flow.Host, s engine.Status) (flow.Result, error) {
	account, err := Read(host.Runs.Records(s.ID, 0))
	if err != nil {
		return flow.Result{}, err
	}
	result := flow.Result{Laps: lapTable(account), PullRequest: account.PullRequest}
	_ = json.Unmarshal(s.Output, &result.Words) // a silent agent leaves none
	in, _ := InputOf(s.Start)
	if s.State != engine.Succeeded && s.Cause != engine.Question && len(in.Tasks) == 0 {
		result.LastGate = account.Gate.Result
	}
	board, err := readBoard(host.Runs, s.ID, in)
	if err != nil {
		return result, err
	}
	result.Tasks = board.table()
	result.Evidence, err = EvidenceOf(host.Runs, s.ID)
	return result, err
}

func lapTable(account History) [][]string {
	if len(account.Laps) == 0 {
		return nil
	}
	rows := [][]string{{"LAP", "AGENT", "USED", "FILES", "GATE"}}
	for _, lap := range account.Laps {
		agent, changed, gated := "-", "-", "-"
		if lap.Work.Ending != "" {
			agent = lap.Work.String()
		}
		if lap.Response != "" {
			agent += " (" + string(lap.Response) + ")"
		}
		if lap.N > 0 && lap.End.ID != "" {
			changed = lap.End.Summary()
		}
		if len(lap.Enforcement.Violations) > 0 {
			changed += "; put back " + lap.Enforcement.Summary()
		}
		if len(lap.PutBack) > 0 {
			changed += "; put back " + strings.Join(lap.PutBack, ", ")
		}
		if len(lap.Gate.Checks) > 0 {
			gated = lap.Gate.String()
		}
		if findings := lap.Gate.Judgement.Findings; len(findings) > 0 {
			gated += ", but " + verdict.Summary(findings)
		}
		rows = append(rows, []string{fmt.Sprint(lap.N), agent, cmp.Or(flow.Metered(lap.Used), "-"), changed, gated})
	}
	return rows
}

func summaryOf(host *flow.Host, s engine.Status) (flow.Handoff, error) {
	account, err := Read(host.Runs.Records(s.ID, 0))
	if err != nil {
		return flow.Handoff{}, err
	}
	summary := flow.Handoff{Changed: changedFiles(host, s.Start, account), Tried: attemptLines(account), Failing: account.Gate.Failing()}
	for _, id := range s.Children {
		task, err := host.Runs.Status(id)
		if err != nil {
			return summary, err
		}
		if task.Start.Flow != Name { // the built-in agent's lap
			continue
		}
		own, err := Read(host.Runs.Records(id, 0))
		if err != nil {
			return summary, err
		}
		summary.Tried = append(summary.Tried, fmt.Sprintf("run %s, %s: %s", id, task.Outcome, task.Start.Title))
		for _, line := range attemptLines(own) {
			summary.Tried = append(summary.Tried, "  "+line)
		}
		// A run that stopped within a task has not asked its own gate since the start.
		summary.Failing = account.Gate.Failing()
		if s.State != engine.Succeeded && s.State != engine.Failed && task.State != engine.Succeeded {
			summary.Failing = own.Gate.Failing()
		}
	}
	in, _ := InputOf(s.Start)
	board, err := readBoard(host.Runs, s.ID, in)
	if err != nil {
		return summary, err
	}
	for _, t := range board.tasks {
		standing := t.standing()
		if t.Commit != "" {
			standing += fmt.Sprintf(" as %.12s", t.Commit)
		}
		summary.Tasks = append(summary.Tasks, t.heading(200), "   "+standing)
	}
	return summary, nil
}

// changedFiles lists what a loop has changed, or says why that cannot be known here.
func changedFiles(host *flow.Host, start engine.Start, account History) (lines []string) {
	if account.Latest == "" || account.Base == "" {
		return nil
	}
	if !host.Runs.Here(start.Machine) {
		return []string{"Its snapshots are on the machine " + start.Machine + "."}
	}
	ws, err := workspace.Open(host.Home, start.Workspace)
	if err != nil {
		return []string{err.Error()}
	}
	changes, err := ws.Changes(account.Base, account.Latest)
	if err != nil {
		return []string{err.Error()}
	}
	for _, change := range changes {
		if !change.Ignored {
			lines = append(lines, fmt.Sprintf("%-9s%s", change.Kind, text.OneLine(change.Path, 200)))
		}
	}
	if more := len(lines) - flow.HandoffLines; more > 0 {
		lines = append(lines[:flow.HandoffLines], fmt.Sprintf("and %d more", more))
	}
	return lines
}

func attemptLines(account History) (lines []string) {
	var notes string
	for _, lap := range account.Laps {
		if lap.Work.Ending == "" {
			continue
		}
		line := fmt.Sprintf("lap %d: the agent %s", lap.N, lap.Work)
		if len(lap.Gate.Checks) > 0 {
			line += fmt.Sprintf("; %s; gate %s", lap.End.Summary(), lap.Gate)
		}
		if len(lap.Enforcement.Violations) > 0 {
			line += "; put back the protected " + lap.Enforcement.Summary()
		}
		for _, f := range lap.Gate.Judgement.Findings {
			line += "; " + f.String()
		}
		lines = append(lines, line)
		if lap.Work.Words != "" {
			lines = append(lines, "  in its own words: "+text.OneLine(text.Tail(lap.Work.Words, 300), 310))
		}
		notes = cmp.Or(lap.Work.Notes, notes)
	}
	if notes != "" {
		lines = append(lines, "the agent's own notes:", text.Quote(notes))
	}
	return lines
}
