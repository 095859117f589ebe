package spec

import (
	"slices"
	"strings"
)

// This file is the one source of what --help, docs/reference/settings.md and the JSON Schemas say of each key.
// Tests hold it to the tables that read the keys. After a change, run `go generate ./internal/cli`.

// A Key describes one setting.
type Key struct {
	Name string
	Type Type
	// Help is one line. If the key has a flag, a word in capitals and backticks names that flag's value.
	Help string
	// Default is a value that says the same as leaving the key out, if there is one.
	Default any
	// Adds says that each layer adds to the list, where any other value is replaced.
	Adds bool
}

// A Table describes one kind of mapping.
type Table struct {
	Name string
	// About says where the mapping is written, in Markdown.
	About string
	Keys  []Key
	// Shares names the tables that have more of its keys, or one key as "table.key".
	Shares   []string
	Required []string
	// ConfigOnly says that only lapwing.yaml can hold it.
	ConfigOnly bool
}

// The tables that are whole documents.
const (
	SpecTable   = "spec"
	ConfigTable = "config"
)

// Tables describes every key of a spec and of lapwing.yaml.
func (r Reader) Tables() []Table {
	return []Table{
		{Name: SpecTable, About: "A [spec's](spec.md) front matter.", Keys: r.describeSpec()},
		{Name: "budget", About: "[Totals for a run's whole life](outcomes.md#budgets).", Keys: describeBudget()},
		{Name: "check", About: "One command of a [gate](gates.md).", Required: []string{"run"}, Keys: []Key{
			{Name: "run", Type: textType, Help: "a shell command that must exit 0"},
			{Name: "timeout", Type: durationType, Default: "30m", Help: "the time limit for each repetition"},
			{Name: "repeat", Type: countType(1, maxRepeat), Default: 1, Help: "how many times in a row it must pass"},
			{Name: "report", Type: textType, Help: "the file or glob of its test report, or `off` to count no tests"},
			{Name: "score", Type: either(numberType, tableType("score")), Help: "bounds for a number that it prints; a lone number is `min`"},
			{Name: "hidden", Type: either(booleanType, listOf(pathType)), Help: "keep the check, and these paths, from the agent"},
		}},
		{Name: "score", About: "A check's [numeric goal](gates.md#scores).", Keys: []Key{
			{Name: "min", Type: numberType, Help: "the lowest that passes"},
			{Name: "max", Type: numberType, Help: "the highest that passes"},
			{Name: "pattern", Type: textType, Help: "a regular expression whose first group is the score"},
		}},
		{
			Name: "task", About: "One of several [tasks](night.md#tasks).", Required: []string{"prompt"},
			Shares: []string{"spec.until", "spec.budget", "spec.allow_green", "spec.work_first", "spec.tests_first", "spec.protect", "spec.editable"},
			Keys: []Key{
				{Name: "prompt", Type: textType, Help: "what to do"},
				{Name: "id", Type: textType, Help: "its name in `after`"},
				{Name: "after", Type: listOf(textType), Help: "the tasks that must succeed first"},
			},
		},
		{
			Name: "reviewer", About: "A [review](night.md#review).",
			Shares: []string{"spec.agent", "spec.agent_cmd", "spec.model", "spec.fallback"},
			Keys:   []Key{{Name: "prompt", Type: textType, Help: "what to look for"}},
		},
		{Name: "substitute", About: "A [fallback](agents.md).", Shares: []string{"spec.agent", "spec.agent_cmd", "spec.model"}},
		{Name: "notification", About: "A [notification](night.md#notifications), with one of these keys.", Keys: []Key{
			{Name: "run", Type: textType, Help: "a command, run outside the sandbox"},
			{Name: "url", Type: textType, Help: "a webhook's address, or `$NAME` of a variable that holds it"},
		}},
		{Name: "limits", About: "What each command may use in [the sandbox](sandbox.md).", Keys: []Key{
			{Name: "memory", Type: either(sizeType, noneType), Help: "by default 80% of the machine's memory and swap"},
			{Name: "processes", Type: either(countType(minProcesses, 0), noneType), Default: 4096, Help: "how many may be alive at once"},
			{Name: "disk", Type: either(sizeType, noneType), Default: "100GB", Help: "how far free space may fall"},
		}},
		{Name: ConfigTable, About: "The top of `lapwing.yaml`.", ConfigOnly: true, Shares: []string{SpecTable}, Keys: []Key{
			{Name: "tools", Type: servicesType(), Help: "MCP servers and OpenAPI services"},
			{Name: "models", Type: r.modelsType(), Help: "endpoints and prices, by `PROVIDER/NAME`"},
			{Name: "profiles", Type: mapOf(tableType("profile"), ""), Help: "sets of settings that `--profile` selects"},
			{Name: "approvers", Type: listOf(textType), Help: "the SSH public keys whose decisions count"},
		}},
		{Name: "profile", About: "Settings that override `lapwing.yaml`.", ConfigOnly: true, Shares: []string{SpecTable, "config.tools", "config.models"}},
		{Name: "service", About: "A source of [tools](tools.md).", ConfigOnly: true, Keys: []Key{
			{Name: "command", Type: argvType, Help: "an MCP server on standard input and output; no shell reads it"},
			{Name: "url", Type: urlType, Help: "an MCP server over HTTP, or the base of `openapi`"},
			{Name: "openapi", Type: textType, Help: "an OpenAPI document's file or URL"},
			{Name: "env", Type: mapOf(valueType, variableName.String()), Help: "variables for `command`"},
			{Name: "headers", Type: mapOf(valueType, headerName.String()), Help: "headers for `url`"},
			{Name: "timeout", Type: durationType, Default: "60s", Help: "the time limit for one call"},
			{Name: "effects", Type: mapOf(either(enumType("read", "opaque"), tableType("effect")), ""), Help: "each tool's side effect, by name or glob; `opaque` if not listed"},
			{Name: "trust_hints", Type: booleanType, Help: "believe the service about which tools only read"},
		}},
		{Name: "effect", About: "How a tool's call is [recovered after a crash](outcomes.md#effects).", ConfigOnly: true, Keys: []Key{
			{Name: "read", Type: booleanType, Help: "it changes nothing"},
			{Name: "approval", Type: booleanType, Help: "each call waits for a person"},
			{Name: "key_argument", Type: textType, Help: "the argument that takes an idempotency key"},
			{Name: "key_header", Type: textType, Help: "the header that takes an idempotency key"},
			{Name: "key_ttl", Type: durationType, Default: "24h", Help: "how long the service remembers a key"},
			{Name: "lookup", Type: textType, Help: "the tool that finds an effect by its key"},
			{Name: "in_flight", Type: durationType, Help: "how long an effect may take to show there; by default 3s for `command`, else `timeout`"},
		}},
		{Name: "model", About: "One [model](models.md).", ConfigOnly: true, Keys: []Key{
			{Name: "url", Type: urlType, Help: "the API's base"},
			{Name: "key", Type: variableType, Help: "the variable that holds its key"},
			{Name: "headers", Type: mapOf(valueType, headerName.String()), Help: "added to each request"},
			{Name: "price", Type: tableType("price"), Help: "in place of the catalogue's"},
			{Name: "context", Type: countType(minContext, 0), Help: "the most tokens of input"},
			{Name: "max_output", Type: countType(minOutput, 0), Help: "the most tokens in a reply"},
		}},
		{Name: "price", About: "US dollars a million tokens.", ConfigOnly: true, Required: []string{"input", "output"}, Keys: []Key{
			{Name: "input", Type: priceType, Help: "for the prompt"},
			{Name: "output", Type: priceType, Help: "for the reply"},
			{Name: "cache_read", Type: priceType, Help: "for cache reads; by default as `input`"},
			{Name: "cache_write", Type: priceType, Help: "for cache writes; by default as `input`"},
		}},
	}
}

func (r Reader) describeSpec() []Key {
	agents := strings.Join(r.Agents, ", ")
	return []Key{
		{Name: "until", Type: gateType(), Help: "a `COMMAND` that exits 0 when the work is done"},
		{Name: "agent", Type: r.agentType(), Help: "the agent's `NAME`: " + agents + ", acp:COMMAND (default: builtin if there is a model, else the first installed)"},
		{Name: "agent_cmd", Type: textType, Help: "any `COMMAND` as the agent; it gets the prompt on standard input"},
		{Name: "model", Type: textType, Help: "the model, as `PROVIDER/NAME` or as an agent CLI names it"},
		{Name: "fallback", Type: listOf(either(r.agentType(), modelNameType, tableType("substitute"))), Help: "agents and models to turn to at a usage limit or an outage"},
		{Name: "uses", Type: listOf(textType), Help: "the outside tools that the built-in agent gets, by default all; `plan` lets it write plans"},
		{Name: "budget", Type: tableType("budget"), Help: "when to stop"},

		{Name: "protect", Type: listOf(textType), Adds: true, Help: "a `GLOB` that the agent may not change"},
		{Name: "editable", Type: listOf(textType), Adds: true, Help: "a `GLOB` to lift protection from"},
		{Name: "allow_green", Type: booleanType, Help: "succeed at once if the gate is green before any work"},
		{Name: "work_first", Type: booleanType, Help: "accept work that no test shows, such as a refactoring"},
		{Name: "known_failures", Type: booleanType, Help: "let the tests that fail before the change go on failing"},
		{Name: "tests_first", Type: booleanType, Help: "have acceptance tests written, and frozen, before the work"},
		{Name: "review", Type: either(booleanType, r.agentType(), tableType("reviewer")), Help: "have a second agent try to refute the work; by default only if the gate began green"},

		{Name: "sandbox", Type: sandboxType, Default: "auto", Help: "the sandbox's `MODE`: auto or off"},
		{Name: "readable", Type: listOf(pathType), Adds: true, Help: "a `PATH` in your home folder, or a file of secrets, that the agent may read"},
		{Name: "writable", Type: listOf(pathType), Adds: true, Help: "a `PATH` outside the workspace that the agent may write to"},
		{Name: "network", Type: listOf(hostType), Default: "default", Help: "`open`, `none`, or an allowlist of `host`, `*.host`, `host:port` and `default`"},
		{Name: "sockets", Type: listOf(pathType), Adds: true, Help: "Unix sockets that stay reachable"},
		{Name: "env", Type: envType(), Adds: true, Help: "variables to set, as in `CI=true`, or to pass on, as in `NPM_TOKEN`"},
		{Name: "limits", Type: tableType("limits"), Help: "memory, processes and disk"},
		{Name: "setup", Type: listOf(textType), Help: "commands to run in the sandbox before the first gate"},

		{Name: "tasks", Type: tasksType(), Help: "do each open item of a checklist `FILE` as a task, and tick it"},
		{Name: "jobs", Type: countType(1, maxJobs), Help: "work on `N` tasks or loops of a plan at once, each in a worktree"},
		{Name: "worktree", Type: booleanType, Help: "work in a new git worktree, on a branch of its own"},
		{Name: "commit", Type: booleanType, Help: "commit the work that passes"},
		{Name: "issue", Type: textType, Help: "take the task from the issue with this `NUMBER` or URL"},
		{Name: "pr", Type: booleanType, Help: "work on the run's own branch, push it, and open a pull request"},
		{Name: "watch", Type: booleanType, Help: "open a pull request, wait for its checks, and fix those that are red"},
		{Name: "notify", Type: listOf(either(textType, notificationType())), Help: "commands and webhooks to tell when the run ends or needs a person"},
	}
}

func describeBudget() []Key {
	return []Key{
		{Name: "laps", Type: countType(1, 0), Default: 15, Help: "stop after `N` laps in all"},
		{Name: "steps", Type: countType(1, 0), Default: 100_000, Help: "stop after `N` calls in all"},
		{Name: "time", Type: durationType, Default: "4h", Help: "stop after this much running `TIME`, such as 30m"},
		{Name: "tokens", Type: either(countType(1, 0), noneType), Default: "none", Help: "stop after `N` tokens"},
		{Name: "cost", Type: either(dollarsType, noneType), Default: 20, Help: "stop after this many US `DOLLARS`, where usage is priced"},
		{Name: "effects", Type: either(countType(0, 0), noneType), Default: "none", Help: "stop after `N` irreversible effects"},
		{Name: "lap_time", Type: durationType, Default: "45m", Help: "the agent's time limit in each lap"},
	}
}

// KeyOf returns the key that a flag sets, and the name of its table.
func (r Reader) KeyOf(flag string) (table string, key Key, found bool) {
	table, keys := SpecTable, r.describeSpec()
	v := flagValues([]Flag{{Name: flag, Values: []string{""}}}).items[0]
	if v.shape == mapping {
		table, keys = v.key, describeBudget()
		v = v.items[0]
	}
	i := slices.IndexFunc(keys, func(k Key) bool { return k.Name == v.key })
	if i < 0 {
		return "", Key{}, false
	}
	return table, keys[i], true
}
