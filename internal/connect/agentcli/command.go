package agentcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/gateway"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/spec"
)

// A commandCLI is a CLI that a command of the user's starts.
type commandCLI struct {
	*CLI
	access Access
}

// ConnectCommand opens a sandbox for a command of the user's. clis are those that it seems to start.
func ConnectCommand(ctx context.Context, run *machine.Environment, clis []Agent, o ConnectOptions) (*Connection, error) {
	// With no sandbox the keys are within reach anyway, and stand-ins would only break a command that ignores the gateway.
	c := &Connection{run: run, realKeys: run.Reach.Unconfined}
	user := userEnv(run)
	for _, cli := range clis {
		access := cli.access(ctx, run, Job{}, false)
		o.Role = cli.grant(run, o.Role, access)
		c.clis = append(c.clis, commandCLI{cli.CLI, access})
		c.Access.add(access)
	}
	c.Access.add(commandAccess(run, user))
	if err := c.open(ctx, o); err != nil {
		return nil, err
	}
	return c, nil
}

// Run runs a command of the user's, which has the variables of the connection. Any CLI that
// it starts has its temporary home in scratch.
func (c *Connection) Run(ctx context.Context, command sandbox.Command, scratch string) (_ sandbox.Exit, err error) {
	for _, cli := range c.clis {
		l := &Launch{Job: c.place(Job{Scratch: scratch}, cli.access)}
		l.Env = command.Env
		defer func() { err = errors.Join(err, l.cleanUp()) }()
		if err := l.prepareEnv(cli.CLI); err != nil {
			return sandbox.Exit{}, fmt.Errorf("prepare %s: %w", cli.Name, err)
		}
		command.Env = l.env
	}
	return sandbox.Run(ctx, command)
}

// StandInAdvice says what to do about a command that cannot use its stand-in keys. It is empty if that has none.
func (c *Connection) StandInAdvice() string {
	for _, route := range c.Access.Routes {
		for _, key := range route.Keys {
			if key.Variable != "" && len(route.Variables) > 0 && !c.keepsReal(key.Variable) {
				return fmt.Sprintf("The agent failed, and made no request through the gateway. Its keys are stand-ins, which work only at the address in a variable "+
					"such as %s. If it cannot use that, give it the real key, as in `env: [%s]`.", route.Variables[0], key.Variable)
			}
		}
	}
	for _, api := range spec.ModelAPIs {
		for _, variable := range api.KeyVariables {
			if file := c.BlankedIn(variable); file != "" {
				return fmt.Sprintf("The agent failed, and found %s blanked in %s. Export that variable, and any that gives its address, and the gateway will hold the key.", variable, file)
			}
		}
	}
	return ""
}

// commandAccess has a route for each usual provider that the user has a key or an address for.
func commandAccess(run *machine.Environment, user Env) (access Access) {
	for _, p := range spec.ModelAPIs {
		// A program that was given the real key may need all of the API.
		if i := slices.IndexFunc(p.KeyVariables, func(name string) bool { return isPassed(run, name) }); i >= 0 {
			access.Weaker = append(access.Weaker, exposesVariable(p.KeyVariables[i]))
			continue
		}
		route := gateway.Route{Name: p.Name, Variables: p.URLVariables}
		for _, name := range p.URLVariables {
			route.URL = cmp.Or(route.URL, strings.TrimSpace(user.Get(name)))
		}
		AddVariables(&route, p.KeyVariables, user)
		route.AddHeaders(strings.Split(user.Get(strings.ToUpper(p.Name)+"_CUSTOM_HEADERS"), "\n"))
		configured := route.URL != "" || len(route.Keys) > 0
		route.URL = cmp.Or(route.URL, p.URL)
		if configured && route.URL != "" {
			access.Routes = append(access.Routes, route)
		}
	}
	return access
}
