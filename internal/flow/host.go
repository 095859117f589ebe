package flow

import (
	"github.com/lapwing/lapwing/internal/connect/agents"
	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/cache"
	"github.com/lapwing/lapwing/internal/machine/state"
)

// A Host is the process that flows run in: the machine, and what all of its runs share.
type Host struct {
	*machine.Host
	// Services holds the connections to outside tools.
	Services *service.Pool
	// Cache keeps the checks that plans have passed, and the tools of OpenAPI documents.
	Cache *cache.Cache
	// Runs is for reading other runs, such as those that worked in a workspace before.
	Runs *engine.Engine

	workspaces sharedWorkspaces
}

// NewHost returns a Host for a user whose state folder is home. live sees each line that a command prints.
func NewHost(runs *engine.Engine, home string, env []string, live func(line string)) *Host {
	folder := state.Folder(home)
	built := cache.New(folder.BuildCache())
	services := &service.Pool{Env: env, Logins: folder.Logins(), Cache: built, ProgramRecords: folder.Programs(), Bytecode: folder.Bytecode()}
	return &Host{Host: NewMachine(home, env, live), Services: services, Cache: built, Runs: runs}
}

// NewMachine returns this machine, with the login of every agent CLI kept from its commands.
func NewMachine(home string, env []string, live func(line string)) *machine.Host {
	host := machine.NewHost(home, env, live)
	host.Logins = agents.Logins(env)
	host.KeyFiles = agents.KeyFiles(env)
	return host
}
