package agentcli

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/gateway"
	"github.com/lapwing/lapwing/internal/machine"
)

// CheckLogin returns an error if the agent would ask its makers' own service for a model with no
// key and no login. It asks no server, so nil does not mean that a key is good.
func (a Agent) CheckLogin(ctx context.Context, run *machine.Environment, model string) error {
	if a.Access == nil {
		return nil
	}
	// An unconfined run leaves a key's helper to the CLI, and so would not tell of it.
	reach := run.Reach
	reach.Unconfined = false
	access := a.access(ctx, run.Environment("login", run.Dir, reach), Job{Model: model}, true)

	helperFailed := func(key gateway.Key) bool { return key.Helper != nil && key.Value == "" }
	if slices.ContainsFunc(access.keys(), helperFailed) {
		return fmt.Errorf("%s has no key: %s", a.Title, strings.Join(access.Weaker, " "))
	}
	hasOtherWay := len(access.Routes) == 0 || len(access.Weaker) > 0
	if hasOtherWay || slices.ContainsFunc(access.Routes, a.mayAdmit) {
		return nil
	}
	return fmt.Errorf("%s has no login or key that a run can use; %s", a.Title, a.LoginHelp)
}

// mayAdmit reports whether a route has a credential, or leads to a server of the user's choice, which may need none.
func (a Agent) mayAdmit(route gateway.Route) bool {
	address, err := url.Parse(route.URL)
	return len(route.Keys) > 0 || len(route.HeaderSecrets()) > 0 || err != nil || !slices.Contains(a.Hosts, address.Hostname())
}
