package loop

import (
	"fmt"
	"strconv"
	"strings"
)

// The steps of a lap, which name its calls: "lap/3/agent". The strings are in
// journals, so they stay as they are where a constant has since been renamed.
const (
	StepSetup       = "setup"
	StepPin         = "pin"
	StepStart       = "start"
	StepAgent       = "agent"
	StepFallback    = "fallback" // another agent takes the job
	StepOutage      = "outage"   // the last agent is down, and the others are at their limits
	StepSnapshot    = "snapshot"
	StepGuard       = "guard"
	StepGate        = "gate"
	StepBase        = "base"     // the gate on the base again, after that has changed
	StepPutBack     = "put-back" // weakened tests
	StepAdmit       = "admit"    // the gate on acceptance tests
	StepFreeze      = "freeze"   // those that it admitted
	StepApproved    = "approved" // the findings that a person has accepted
	StepBranch      = "branch"   // HEAD has left the run's branch
	StepDiff        = "diff"
	StepReview      = "review"
	StepCheckCommit = "vet" // the rules on the commit to come
	StepCommit      = "commit"
	StepAsk         = "ask"
	StepAskVerdict  = "plead"    // a verdict needs approval
	StepAskRule     = "petition" // a rule asks for a person
	StepRepin       = "repin"
	StepRefresh     = "restock" // the snapshot after a person or a task has been at work
	StepRegate      = "regate"  // the gate on that
	StepTask        = "task"
	StepSetAside    = "set-aside" // the work of a task that was not verified
	StepShelve      = "shelve"    // the work of a task that waits for a person
	StepUnshelve    = "unshelve"
	StepTick        = "tick"      // a task's box in its checklist
	StepLapsLeft    = "laps-left" // for a task that conflicts, or for red checks
	StepCarry       = "carry"     // a task's earlier work, after a conflict

	// The steps of a task in the merge queue, beside StepTask: "lap/0/merge/3".
	StepCheckout = "checkout"
	StepParked   = "parked"
	StepAnswered = "answered"
	StepMerge    = "merge"
	StepLand     = "land"
	StepEnded    = "ended"
	StepRemove   = "remove"

	// The steps of a pull request.
	StepDescribe = "describe"
	StepPush     = "push"
	StepPull     = "pull" // opens it, or updates its text
	StepWatch    = "watch"
	StepChecks   = "checks"
	StepNoChecks = "no-checks" // may the run end without any?
	StepFix      = "fix"       // a child loop, for red checks
)

// name names the next call for a step. One that a lap takes again is numbered: "lap/3/review/2".
func (l *loop) name(step string) string {
	name := l.nextName(step)
	l.names[l.firstName(step)]++
	return name
}

// nextName returns what name would, and leaves that unused.
func (l *loop) nextName(step string) string {
	name := l.firstName(step)
	if used := l.names[name]; used > 0 {
		name += "/" + strconv.Itoa(used+1)
	}
	return name
}

func (l *loop) firstName(step string) string { return fmt.Sprintf("lap/%d/%s", l.n, step) }

// Step splits the name of one of the loop's calls.
func Step(call string) (lap int, step string, ok bool) {
	parts := strings.Split(call, "/")
	if len(parts) < 3 || parts[0] != "lap" {
		return 0, "", false
	}
	lap, err := strconv.Atoi(parts[1])
	return lap, parts[2], err == nil
}
