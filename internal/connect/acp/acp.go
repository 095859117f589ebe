// Package acp drives any agent that speaks version 1 of the Agent Client Protocol
// (https://agentclientprotocol.com): JSON-RPC, a message a line, on its standard streams.
//
// Lapwing is a client with no capabilities. A client may offer to read files, write them
// and run commands for the agent, but it would do so outside the sandbox.
package acp

import (
	"path"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
)

// A Server is the way in which a CLI that Lapwing knows speaks the protocol.
type Server struct {
	// CLI says where the agent has its settings and its keys.
	CLI *agentcli.CLI
	// Command starts the server: the CLI with a flag, or an adapter.
	Command string
	// InstallCommand is set if the program is an adapter.
	InstallCommand string
	// Start adds flags and variables. If the job has rules, they should make the agent ask before it acts.
	Start func(*agentcli.Launch) error
	// TitleIsCommand is set if a call that runs a command has that as its title, and nowhere else.
	TitleIsCommand bool
}

// Describe returns the descriptor of the agent that a command starts. The name of a known
// server's CLI stands for that server's command. name is what the user wrote.
func Describe(name, command string, known []Server) *agentcli.CLI {
	for _, server := range known {
		if command == server.CLI.Name {
			return server.describe(name, server.Command)
		}
		if server.isStartedBy(command) {
			return server.describe(name, command)
		}
	}
	unknown := Server{CLI: &agentcli.CLI{Title: command, LoginHelp: "set the key of its provider, such as OPENAI_API_KEY"}}
	return unknown.describe(name, command)
}

// isStartedBy reports whether a command has all of the server's words. A word may have
// a folder or a scope before it, and a version after it, as for npx.
func (s Server) isStartedBy(command string) bool {
	var words []string
	for word := range strings.FieldsSeq(command) {
		word, _, _ = strings.Cut(path.Base(strings.Trim(word, `"'`)), "@")
		words = append(words, word)
	}
	isMissing := func(word string) bool { return !slices.Contains(words, word) }
	return !slices.ContainsFunc(strings.Fields(s.Command), isMissing)
}

func (s Server) describe(name, command string) *agentcli.CLI {
	base := s.CLI
	cli := &agentcli.CLI{
		Name: name, Command: command,
		Title: base.Title, InstallCommand: base.InstallCommand, LoginHelp: base.LoginHelp, Provider: base.Provider,
		Hosts: base.Hosts, Access: base.Access, Prepare: base.Prepare, Readable: base.Readable,
		KeyFiles: base.KeyFiles, SettingsFiles: base.SettingsFiles,
		NewDriver: func() agentcli.Driver { return newClient(s) },
	}
	if s.InstallCommand != "" {
		cli.InstallCommand = s.InstallCommand
	}
	if base.Homes != nil {
		cli.Homes = func(env agentcli.Env) []agentcli.Home { return temporary(base.Homes(env)) }
	}
	return cli
}

// temporary keeps even an unconfined server out of the user's own folders. An adapter takes
// no flags that lead it to the gateway, and may save its stand-in key as the user's login.
func temporary(homes []agentcli.Home) []agentcli.Home {
	for i := range homes {
		homes[i].AlwaysTemporary = true
	}
	return homes
}
