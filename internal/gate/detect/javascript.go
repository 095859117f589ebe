package detect

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/text"
)

// A packageManager says how npm, or one like it, is told to do each thing.
type packageManager struct {
	name      string
	lockFiles []string
	exec      string // runs a program that is installed in the project, and fetches none
	testAll   string // runs the test script of every package in a workspace
}

var packageManagers = []packageManager{
	{"pnpm", []string{"pnpm-lock.yaml", "pnpm-workspace.yaml"}, "pnpm exec", "pnpm -r test"},
	{"yarn", []string{"yarn.lock"}, "yarn run", "npm test --workspaces --if-present"}, // Yarn's own way differs by version
	{"bun", []string{"bun.lock", "bun.lockb"}, "bun run", "bun run --filter '*' test"},
	npm,
}

var npm = packageManager{"npm", []string{"package-lock.json"}, "npx --no-install", "npm test --workspaces --if-present"}

// run returns the command for a script of package.json.
func (m packageManager) run(script string) string {
	if script == "test" && m.name != "bun" { // `bun test` is Bun's own runner
		return m.name + " test"
	}
	return m.name + " run " + text.ShellWord(script)
}

// testScripts are the usual names, the likeliest first.
var testScripts = []string{"test", "test:unit", "test:ci", "test:run", "tests", "unit"}

func (p *project) javaScript() (Suite, error) {
	if !p.has("package.json") {
		return Suite{}, nil
	}
	source, err := text.ReadFile(filepath.Join(p.dir, "package.json"), "package.json")
	if err != nil {
		return Suite{}, err
	}
	if err := json.Unmarshal([]byte(source), new(map[string]any)); err != nil {
		return Suite{}, fmt.Errorf("package.json: %w", err)
	}
	manifest := gjson.Parse(source)
	own := p.packageManager()
	manager := own
	if !p.onPath(own.name) && p.has("node_modules") {
		manager = npm // it runs what any of them installed
	}
	suite := p.javaScriptSuite(manifest, manager, own)
	hasDependencies := len(manifest.Get("dependencies").Map())+len(manifest.Get("devDependencies").Map()) > 0
	if hasDependencies && !p.hasAbove("node_modules") && !p.hasAbove(".pnp.cjs") {
		suite.Install = own.name + " install"
	}
	return suite, nil
}

// packageManager goes by the nearest folder that tells, and there by package.json before any lock file.
func (p *project) packageManager() packageManager {
	for _, dir := range p.folders() {
		declared, _, _ := strings.Cut(gjson.Get(read(filepath.Join(dir, "package.json")), "packageManager").Str, "@")
		if i := slices.IndexFunc(packageManagers, func(m packageManager) bool { return m.name == declared }); i >= 0 {
			return packageManagers[i]
		}
		for _, manager := range packageManagers {
			if slices.ContainsFunc(manager.lockFiles, func(name string) bool { return exists(filepath.Join(dir, name)) }) {
				return manager
			}
		}
	}
	return npm
}

func (p *project) javaScriptSuite(manifest gjson.Result, manager, own packageManager) Suite {
	reader := scriptReader{scripts: manifest.Get("scripts").Map(), manager: manager}
	if manager.name != own.name {
		reader.missing = own.name
	}
	for _, name := range testScripts {
		if reader.scripts[name].Str == "bun test" {
			return bunTest
		}
		if commands := reader.testCommands(name); len(commands) > 0 {
			return Suite{Run: strings.Join(commands, " && ")}
		}
	}
	for _, command := range []string{"vitest run", "jest", "mocha"} {
		runner, _, _ := strings.Cut(command, " ")
		if manifest.Get("devDependencies." + runner).Exists() {
			return Suite{Run: manager.exec + " " + command}
		}
	}
	if manifest.Get("workspaces").Exists() || p.mentions(`(?m)^packages\s*:`, "pnpm-workspace.yaml") {
		return Suite{Run: manager.testAll}
	}
	for _, name := range p.find(`(^|[._-])(test|spec)\b.*\.[cm]?[jt]sx?$`) {
		source := p.read(name)
		if strings.Contains(source, "bun:test") {
			return bunTest
		} else if strings.Contains(source, "node:test") {
			return Suite{Run: "node --test"}
		}
	}
	return Suite{}
}

var bunTest = Suite{Run: "bun test --reporter=junit --reporter-outfile=junit.xml", Report: "junit.xml"}
