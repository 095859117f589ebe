package loop

import (
	"context"
	"crypto/ed25519"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/lapwing/lapwing/internal/connect/codehost"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/testkit/flowtest"
)

func TestAPullRequestWithNoChecks(t *testing.T) {
	for precedent, want := range map[codehost.Precedent]struct {
		wait time.Duration
		good bool
	}{
		"":                      {3 * time.Minute, true}, // as stored runs have it
		codehost.Nowhere:        {3 * time.Minute, true},
		codehost.OnBase:         {30 * time.Minute, true},
		codehost.OnPullRequests: {30 * time.Minute, false},
	} {
		wait := patienceWith(codehost.Checks{State: codehost.None, Precedent: precedent})
		if standing := withoutChecks("it", precedent); wait != want.wait || standing.good != want.good || standing.unchecked == want.good {
			t.Errorf("with %q, it waits %v, and then: %+v", precedent, wait, standing)
		}
	}
}

func TestGreenWaitsForChecksThatOthersHad(t *testing.T) {
	for want, awaited := range map[time.Duration]codehost.Awaited{
		0:                {}, // as stored runs have it too
		3 * time.Minute:  {Occasional: []string{"docs"}},
		30 * time.Minute: {Usual: []string{"jenkins"}, Occasional: []string{"docs"}},
	} {
		if wait := patienceWith(codehost.Checks{State: codehost.Green, Awaited: awaited}); wait != want {
			t.Errorf("without %v, it waits %v", awaited, wait)
		}
	}
}

// delivering is a flow that only delivers a commit, to a host whose checks stand as given.
func delivering(checks *codehost.Checks) engine.Flow {
	tools := map[string]engine.Tool{}
	for name, result := range map[string]any{toolDescribe: Description{}, codehost.ToolPush: codehost.Pushed{}, codehost.ToolOpen: codehost.PullRequest{}, codehost.ToolChecks: checks} {
		tools[name] = local(func(context.Context, any) (any, error) { return result, nil })
	}
	return engine.Flow{
		Tools: func(string, engine.Start) (engine.Toolbox, error) { return engine.Toolbox{Tools: tools}, nil },
		Run: func(r *engine.Run) (engine.Outcome, error) {
			l := &loop{run: r, names: map[string]int{}, committed: "abc"}
			l.spec.Watch = true
			return l.deliver(engine.Outcome{State: engine.Succeeded, Cause: engine.Verified})
		},
	}
}

func TestAPersonDecidesWhenNoChecksCome(t *testing.T) {
	none := codehost.Checks{State: codehost.None, Precedent: codehost.OnPullRequests}
	onlyQuick := codehost.Checks{State: codehost.Green, Awaited: codehost.Awaited{Usual: []string{"jenkins"}}}
	for _, c := range []struct {
		decision  engine.Decision
		first     codehost.Checks
		meanwhile codehost.State
		want      string
	}{
		{engine.Decision{Kind: engine.Approve}, none, codehost.None, "succeeded/verified ; pull request , which was approved with no checks"},
		{engine.Decision{Kind: engine.Approve}, none, codehost.Green, "succeeded/verified ; pull request , whose checks are green"},
		{engine.Decision{Kind: engine.Reject}, none, codehost.None, "failed/error the gate passed, but pull request  has no checks"},
		{engine.Decision{Kind: engine.Approve}, onlyQuick, codehost.Green, "succeeded/verified ; pull request , which was approved without jenkins"},
		{engine.Decision{Kind: engine.Reject}, onlyQuick, codehost.Green, "failed/error the gate passed, but pull request  still lacks jenkins"},
	} {
		synctest.Test(t, func(t *testing.T) {
			signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
			p := flowtest.New(t, "")
			p.Must(err)
			runs := p.Host.Runs
			checks := &c.first
			runs.Flows["deliver"] = delivering(checks)
			approver := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
			id := p.Create(engine.Start{Flow: "deliver", Grant: hostGrant, Approvers: []string{approver}})
			status, err := runs.Drive(t.Context(), id, engine.Options{Wait: true})
			if err != nil || len(status.Requests) != 1 {
				t.Fatalf("the run is %s: %s (%v)", status.Outcome, status.Detail, err)
			}

			checks.State = c.meanwhile
			c.decision.Request = status.Requests[0].ID
			p.Must(runs.Decide(t.Context(), id, c.decision, signer))
			status, err = runs.Drive(t.Context(), id, engine.Options{Wait: true})
			if got := status.String() + " " + status.Detail; err != nil || !strings.HasPrefix(got, c.want) {
				t.Errorf("got %q (%v), want %q", got, err, c.want)
			}
		})
	}
}
