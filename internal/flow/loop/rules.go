package loop

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/text"
)

// Rules meet a loop in three places: on the call path (tools.go), in an agent
// CLI's pre-tool hook (hook.go), and here, on the state after each lap.

const (
	findingsKept = 20 // in one receipt
	detailBytes  = 1000
	askedBytes   = 128 << 10 // of a finding that a person must read; a shell takes no longer command
)

// Decided holds the findings that asked for a person, and have had one.
type Decided struct {
	Approved []rules.Finding `json:"approved,omitempty"`
	Rejected []rules.Finding `json:"rejected,omitempty"`
}

// unresolved returns the findings that still hold. One that was rejected asks no more.
func (d Decided) unresolved(findings []rules.Finding) (left []rules.Finding) {
	for _, f := range findings {
		if !slices.Contains(d.Approved, f) {
			f.Ask = f.Ask && !slices.Contains(d.Rejected, f)
			left = append(left, f)
		}
	}
	return left
}

// add takes in what another loop's person has decided.
func (d *Decided) add(other Decided) {
	for _, f := range other.Approved {
		if !slices.Contains(d.Approved, f) {
			d.Approved = append(d.Approved, f)
		}
	}
	for _, f := range other.Rejected {
		if !slices.Contains(d.Rejected, f) {
			d.Rejected = append(d.Rejected, f)
		}
	}
}

// askAboutRules puts to a person what the rules asked about, among some actions and
// in the latest verdict, and judges the workspace again. It reports whether it asked.
func (l *loop) askAboutRules(actions []rules.Finding) (asked bool, err error) {
	for findings := slices.Concat(actions, l.gate.Broken); ; findings = l.gate.Broken { // a verdict holds only so many
		var questions []rules.Finding
		var calls []*engine.Pending
		for _, f := range l.decided.unresolved(findings) {
			if f.Ask && !slices.Contains(questions, f) {
				ask := engine.AskAbout(l.name(StepAskRule), engine.Approval, ruleRequest(f), l.workSoFar())
				ask.Final = true
				questions, calls = append(questions, f), append(calls, l.run.Start(ask))
			}
		}
		if len(calls) == 0 {
			return asked, nil
		}
		for i, call := range calls {
			if err := l.run.Await(call); err != nil {
				return true, err
			}
			err := call.Result(nil)
			f, answer := questions[i], "Yes."
			switch {
			case err == nil:
				l.decided.Approved = append(l.decided.Approved, f)
			case engine.FailureCode(err) == engine.CodeDenied:
				l.decided.Rejected = append(l.decided.Rejected, f)
				answer = "No: " + err.Error()
			default:
				return true, err
			}
			l.talks = append(l.talks, AnsweredQuestion{"May this go ahead? " + f.String(), answer})
		}
		asked = true
		err = l.rejudge()
		if err != nil {
			return asked, err
		}
	}
}

// ruleRequest adds the detail in full, where one line would hide part of a command or its line breaks.
func ruleRequest(f rules.Finding) string {
	line := "a rule needs approval: " + f.String()
	if strings.HasSuffix(line, f.Detail) {
		return line
	}
	return line + "\n\nIn full:\n" + f.Detail
}

// observeCall keeps the rule checker up with the run, in this process and after a resume.
func (x *executor) observeCall(d engine.CallEvent) {
	x.Checker.Observe(d)
	x.rememberApproval(d)
	if d.Run != x.Run || !d.Over {
		return
	}
	var result struct {
		workspace.Snapshot
		Protection
	}
	lap, step, _ := Step(d.Call)
	switch {
	case lap == 0 && step == StepSnapshot && json.Unmarshal(d.Result, &result) == nil:
		x.Checker.Since(result.ID)
	case d.Tool == toolPin && json.Unmarshal(d.Result, &result) == nil:
		x.Checker.Hidden = result.Hidden
	}
}

// judgeState adds the rules to a verdict, as one more check.
func (x *executor) judgeState(ctx context.Context, v *Verdict, args gateArgs) error {
	if x.spec.Rules.Empty() {
		return nil
	}
	check := gate.Verdict{Run: "rules", Green: true}
	broken, err := x.broken(ctx, args)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		check.Green = false
		check.Why = "they could not be checked"
		check.Digest = x.Secrets.Clean(text.Head(err.Error(), errorsBytes))
	case len(broken) > 0:
		v.Broken = broken[:min(len(broken), findingsKept)]
		check.Green = false
		check.Why = "broken: " + text.OneLine(broken[0].Sentence, 200)
		check.Digest = listFindings(v.Broken)
		if broken[0].Ask {
			check.Why = "a person must approve: " + text.OneLine(broken[0].Sentence, 200)
		}
		if more := len(broken) - len(v.Broken); more > 0 {
			check.Digest += fmt.Sprintf("\nand %d more", more)
		}
	}
	v.Green = v.Green && check.Green
	v.Checks = append(v.Checks, check)
	return nil
}

// broken lists what the work breaks, denials first.
func (x *executor) broken(ctx context.Context, args gateArgs) ([]rules.Finding, error) {
	findings, err := x.Checker.State(ctx, args.Base, args.Tree)
	findings = args.Decided.unresolved(x.forJournal(x.withoutApproved(findings)))
	asks := slices.DeleteFunc(slices.Clone(findings), func(f rules.Finding) bool { return !f.Ask })
	return append(slices.DeleteFunc(findings, func(f rules.Finding) bool { return f.Ask }), asks...), err
}

// forJournal makes findings fit for the journal. Those that differ stay different,
// so that approving one approves no other.
func (x *executor) forJournal(findings []rules.Finding) []rules.Finding {
	for i, f := range findings {
		limit := detailBytes
		if f.Ask {
			limit = askedBytes
		}
		findings[i].Detail = text.Head(x.Secrets.Clean(f.Detail), limit)
		if findings[i].Detail != f.Detail {
			findings[i].Detail += fmt.Sprintf(" [%.8x]", sha256.Sum256([]byte(f.Detail)))
		}
	}
	return findings
}

func listFindings(findings []rules.Finding) string {
	lines := make([]string, len(findings))
	for i, f := range findings {
		lines[i] = f.String()
	}
	return strings.Join(lines, "\n")
}
