// Package cluster has runs driven by many machines. The journal stays the only
// source of truth and the only judge of who owns a run. Temporal holds nothing but
// when to look at each one, so a look that is late, lost or repeated does no harm.
//
// The test of all that is TestWorkersUnderEveryFault, in cmd/lapwing. It needs the servers
// from `.ci/install cluster DIR`, and LAPWING_TEST_CLUSTER=DIR.
package cluster

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// These names are in Temporal's histories, as is the order of what driveRun does.
const (
	workflowName = "lapwing.run"
	activityName = "lapwing.drive"
	canaryName   = "lapwing.canary"
	signalName   = "wake"
)

const (
	heartbeat = 2 * time.Second
	// silence is how long a worker may miss heartbeats before its run is offered to another.
	silence = 10 * time.Second
)

// A driveResult is how a drive left its run. With neither field, it waits for a person.
type driveResult struct {
	Over  bool          `json:"over,omitempty"`  // if it is ever resumed, that starts another workflow
	Sleep time.Duration `json:"sleep,omitempty"` // by the worker's clock, which is the one that says when it is due
}

// driveRun is the workflow of one run. It drives the run, and waits until there may be more to do.
func driveRun(ctx workflow.Context, run string) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: 10 * 365 * 24 * time.Hour, // the run has a budget of its own
		HeartbeatTimeout:    silence,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 250 * time.Millisecond, MaximumInterval: silence},
	})
	wakes := workflow.GetSignalChannel(ctx, signalName)
	for !workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
		for wakes.ReceiveAsync(nil) { // this drive answers them all
		}
		var r driveResult
		if err := workflow.ExecuteActivity(ctx, activityName, run).Get(ctx, &r); err != nil {
			return err
		}
		woken := func() bool { return wakes.Len() > 0 }
		var err error
		switch {
		case woken():
		case r.Over:
			return nil
		case r.Sleep > 0:
			_, err = workflow.AwaitWithTimeout(ctx, r.Sleep, woken)
		default:
			err = workflow.Await(ctx, woken)
		}
		if err != nil {
			return err
		}
	}
	return workflow.NewContinueAsNewError(ctx, workflowName, run)
}
