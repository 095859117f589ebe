// Package state names every path in the state folder, apart from the journal's own files.
// It creates nothing, and imports nothing of Lapwing's, so that any role can use it.
package state

import (
	"fmt"
	"os"
	"path/filepath"
)

// A Folder is where one user's Lapwing keeps its runs, outside any workspace.
type Folder string

// Default returns $LAPWING_HOME, or else the user's state directory.
func Default() (Folder, error) {
	if dir := os.Getenv("LAPWING_HOME"); dir != "" {
		dir, err := filepath.Abs(dir)
		return Folder(dir), err
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return Folder(filepath.Join(dir, "lapwing")), nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no state folder: %w; set LAPWING_HOME", err)
	}
	return Folder(filepath.Join(user, ".local", "state", "lapwing")), nil
}

func (f Folder) String() string { return string(f) }

func (f Folder) path(names ...string) string {
	return filepath.Join(string(f), filepath.Join(names...))
}

// Key is the private key that signs this user's decisions.
func (f Folder) Key() string { return f.path("key") }

// Logins is the folder of the user's OAuth logins to MCP servers.
func (f Folder) Logins() string { return f.path("logins") }

// Lock is the file that is locked by the one process doing a job, such as "serve".
func (f Folder) Lock(job string) string { return f.path("locks", job) }

// Handoff is the summary of a run's last ending.
func (f Folder) Handoff(run string) string { return f.path("handoffs", run+".md") }

// DetachedLog is the standard error of the process that drives a run in the background.
func (f Folder) DetachedLog(run string) string { return f.path("detached", filepath.Base(run)+".log") }

// SearchPath holds the PATH with which a run was last driven.
func (f Folder) SearchPath(run string) string { return f.path("paths", filepath.Base(run)) }

// Compiling holds the id of the unfinished run that compiles some sentences, by their digest.
func (f Folder) Compiling(digest string) string { return f.path("compiling", digest) }

// Schedules is the folder with a file for each schedule.
func (f Folder) Schedules() string { return f.path("schedules") }

// ScheduleLog is the standard error of a schedule's last firing by the server.
func (f Folder) ScheduleLog(name string) string { return f.path("schedules", name+".log") }

// Page is a file that tells of the page being served. With no name, it is their folder.
func (f Folder) Page(name string) string { return f.path("page", name) }

// Session is a file or socket that serves an agent CLI's session.
func (f Folder) Session(name string) string { return f.path("sessions", name) }

// Worktree is a run's git worktree. With no run, it is the folder of them all.
func (f Folder) Worktree(run string) string { return f.path("worktrees", run) }

// Checkout is the file that says which checkout a run's worktree was made from.
func (f Folder) Checkout(run string) string { return f.path("checkouts", run) }

// Snapshots is the store of one workspace's snapshots, by its key. With none, it is the folder of them all.
func (f Folder) Snapshots(key string) string { return f.path("workspaces", key) }

// Claims is the folder of locks by which each workspace has one owner.
func (f Folder) Claims() string { return f.path("claims") }

// OfWorkspace is one kind of file that belongs to a workspace, whichever run is in it.
func (f Folder) OfWorkspace(kind, key string) string { return f.path(kind, key) }

// Scratch holds the temporary files and build caches of a tree of runs.
func (f Folder) Scratch(key string) string { return f.path("scratch", key) }

// Lasting is a file of a tree of runs that is kept for as long as they can be resumed.
func (f Folder) Lasting(key, name string) string { return f.path("lasting", key, name) }

// Commands is the folder that says which files are frozen for each command under way.
func (f Folder) Commands() string { return f.path("commands") }

// Programs is the folder of the digests of MCP servers' programs that an agent may have changed.
func (f Folder) Programs() string { return f.path("programs") }

// Bytecode takes the place of __pycache__, which agents can write, for Python that runs outside the sandbox.
func (f Folder) Bytecode() string { return f.path("bytecode") }

// Cache is the folder of models' answers that plans have asked to keep.
func (f Folder) Cache() string { return f.path("cache") }

// BuildCache is the folder of checked plans and tool catalogues, which can all be made again.
func (f Folder) BuildCache() string { return f.path("build-cache") }

// Memory is the database of the built-in agent's notes.
func (f Folder) Memory() string { return f.path("memory.db") }

// PrunedIDs lists the ids of the runs that have been pruned.
func (f Folder) PrunedIDs() string { return f.path("pruned") }
