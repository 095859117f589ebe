package agentcli

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"
)

// The file of the slash command only makes the CLI accept it. The hook reads what
// the user typed, so neither a shell nor a model handles it.
const (
	// CommandDescription must be in the file: Lapwing knows its own file by it.
	CommandDescription = "Start, show or cancel a Lapwing loop in this session"
	// CommandBody is what the model is told when the user types the command.
	CommandBody = "Lapwing's hook adds a lap to this message: work on that. If there is no lap, do nothing, " +
		"and tell the user that the hook did not run, and that `lapwing doctor` says why."
)

// A Session describes how Lapwing's hooks work in a session of a CLI that the user starts.
type Session struct {
	// Folder holds a project's settings. The user's own are in the CLI's first home.
	Folder string
	// HooksFile is the JSON file in either folder that lists hooks.
	HooksFile string
	// AllowsComments and AllowsBOM say whether the CLI can read that file if it has
	// comments, or a byte-order mark.
	AllowsComments, AllowsBOM bool
	// TimeoutUnit is the unit of a hook's timeout.
	TimeoutUnit time.Duration
	// ExtraSettings are installed with the hooks, unless the user has set them.
	// Each key is a path in HooksFile, joined by dots.
	ExtraSettings map[string]string
	// Problems lists the CLI's own reasons for skipping the hooks, each with its remedy.
	Problems func(Installation) []string

	// Command is what the user types to start a loop: "/lapwing" or "$lapwing".
	Command string
	// CommandFile, a path in the folder of settings, defines it, and holds CommandText.
	CommandFile, CommandText string

	// CanAsk is set if a pre-tool hook can have the CLI ask the user.
	CanAsk bool
	// ProjectVariable names the variable that holds the folder in which the session
	// began, for a CLI whose hooks run wherever the agent has moved to.
	ProjectVariable string
	// ReadsDotenv is set if hooks get the variables in the project's .env.
	ReadsDotenv bool
	// Editable lists the settings files that the CLI itself changes during a session.
	Editable []string

	// ReadTranscript records the model and the tokens that a transcript in dir reports.
	ReadTranscript func(p *Progress, dir Folder, file string)
}

// Spent reads what a session has used so far from its transcript. Only the
// Result's model, tokens and Lagging are filled in.
func (c *CLI) Spent(transcript string) Result {
	if c.Session == nil || !filepath.IsAbs(transcript) {
		return Result{}
	}
	root, err := os.OpenRoot(filepath.Dir(transcript))
	if err != nil {
		return Result{}
	}
	defer func() { _ = root.Close() }()
	p := newProgress(c, Job{})
	c.Session.ReadTranscript(p, Folder{root}, filepath.Base(transcript))
	p.Model = p.oneLine(p.Model, liveBytes)
	return p.Result
}

// AwaitTranscript gives a session that has just stopped a moment to write its last reply, which a
// CLI may do only after it has started its hook. before is what the transcript had when the turn began.
func (c *CLI) AwaitTranscript(ctx context.Context, transcript string, before Tokens) {
	const patience, pause = 2 * time.Second, 50 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ctx.Err() == nil {
		r := c.Spent(transcript)
		nothingNew := r.HasTokens && r.Tokens == before
		if !r.Lagging && !nothingNew {
			return
		}
		time.Sleep(pause)
	}
}

// An Installation is Lapwing's hooks as they stand in one file of settings.
type Installation struct {
	// File holds the hooks. It is in UserFolder if User is set, and otherwise in ProjectFolder.
	File  string
	User  bool
	Hooks []InstalledHook

	Dir                       string // the project
	ProjectFolder, UserFolder string // the CLI's folders of settings
	Env                       Env    // the user's
}

// An InstalledHook is one of Lapwing's hooks in a file of settings.
type InstalledHook struct {
	Handler
	Event        string // as the CLI names it
	Group, Index int    // its group under the event, and its place in that group
}

// Setting returns a setting from the file that has the last word on it, for a CLI
// that reads settings.json and settings.local.json.
func (in Installation) Setting(key string) (value gjson.Result, file string) {
	for _, file := range []string{
		filepath.Join(in.ProjectFolder, "settings.local.json"),
		filepath.Join(in.ProjectFolder, "settings.json"),
		filepath.Join(in.UserFolder, "settings.json"),
	} {
		if value := ReadSettings(file).Get(key); value.Exists() {
			return value, file
		}
	}
	return gjson.Result{}, in.File
}
