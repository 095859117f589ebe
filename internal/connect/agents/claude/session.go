package claude

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
)

// blockCap is the setting that limits how often in a row a hook may refuse a stop.
// It is lifted, since the run's budget is the limit.
const blockCap = "env.CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"

var session = &agentcli.Session{
	Folder:        ".claude",
	HooksFile:     "settings.json",
	AllowsBOM:     true,
	TimeoutUnit:   timeoutUnit,
	ExtraSettings: map[string]string{blockCap: "0"},
	Problems:      hookProblems,

	Command:     "/lapwing",
	CommandFile: "commands/lapwing.md",
	CommandText: `---
description: ` + agentcli.CommandDescription + `
argument-hint: "SPEC.md | --until COMMAND PROMPT | status | cancel | resume"
disable-model-invocation: true
---
` + agentcli.CommandBody + "\n",

	CanAsk:          true,
	ProjectVariable: "CLAUDE_PROJECT_DIR",
	// It keeps there the permissions that its user grants along the way.
	Editable:       []string{".claude/settings.local.json"},
	ReadTranscript: readTranscript,
}

func hookProblems(in agentcli.Installation) (problems []string) {
	if off, file := in.Setting("disableAllHooks"); off.Bool() {
		problems = append(problems, fmt.Sprintf("Claude Code will skip all hooks. Remove disableAllHooks from %s.", file))
	}
	if limit, file := in.Setting(blockCap); limit.String() != "0" {
		problems = append(problems, fmt.Sprintf(`Claude Code will leave a loop after %s laps, done or not. Set %s to "0" in %s.`, cmp.Or(limit.String(), "8"), blockCap, file))
	}
	return problems
}

func readTranscript(p *agentcli.Progress, dir agentcli.Folder, file string) {
	d := newDriver()
	readRecord := func(line []byte) {
		var record struct {
			Type    string
			Message struct {
				ID, Model string
				Usage     usage
				Stop      string `json:"stop_reason"`
			}
		}
		if !agentcli.Decode(line, &record) || record.Type != "assistant" && record.Type != "user" {
			return
		}
		p.Lagging = record.Type == "user" || record.Message.Stop == "tool_use"
		if record.Type == "user" || record.Message.Usage == (usage{}) {
			return
		}
		p.Model = cmp.Or(record.Message.Model, p.Model)
		d.count(p, record.Message.ID, record.Message.Usage)
	}
	dir.EachLine(strings.TrimSuffix(file, ".jsonl"), "agent-*.jsonl", readRecord) // its subagents'
	dir.EachLine(file, "*", readRecord)
}
