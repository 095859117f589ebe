package detect

import (
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/lapwing/lapwing/internal/text"
)

func (p *project) goModules() (Suite, error) {
	work, err := modfile.ParseWork("go.work", []byte(p.read("go.work")), nil)
	if err != nil {
		return Suite{}, err
	}
	var packages []string
	for _, module := range work.Use { // ./... stops at the edge of a module
		if filepath.IsLocal(module.Path) {
			packages = append(packages, text.ShellWord("./"+path.Join(module.Path, "...")))
		}
	}
	switch {
	case len(packages) > 0:
		return Suite{Run: "go test " + strings.Join(packages, " ")}, nil
	case p.has("go.mod"), p.has("*.go") && p.hasAbove("go.mod"):
		return Suite{Run: "go test ./..."}, nil
	}
	return Suite{}, nil
}

func (p *project) cargo() (Suite, error) {
	switch {
	case p.mentions(`(?m)^\s*\[\s*workspace\s*[.\]]`, "Cargo.toml"): // or only the root's own package is tested
		return Suite{Run: "cargo test --workspace"}, nil
	case p.has("Cargo.toml"):
		return Suite{Run: "cargo test"}, nil
	}
	return Suite{}, nil
}

// jvm prefers Maven where a project has both builds, since its tests are counted with no report.
func (p *project) jvm() (Suite, error) {
	hasGradle := p.has("build.gradle*", "settings.gradle*")
	if p.has("pom.xml") && (!hasGradle || p.has("mvnw") || p.onPath("mvn")) {
		return Suite{Run: p.wrapper("mvnw", "mvn") + " -q test"}, nil
	}
	if hasGradle { // it skips tests that it takes to be up to date, and then writes no report
		return Suite{Run: p.wrapper("gradlew", "gradle") + " cleanTest test --no-build-cache", Report: "**/test-results/test/*.xml"}, nil
	}
	return Suite{}, nil
}

// wrapper returns how to start the project's own script for a build tool, or else the tool.
func (p *project) wrapper(script, tool string) string {
	switch {
	case isProgram(filepath.Join(p.dir, script)):
		return "./" + script
	case p.has(script): // one that was committed on Windows is not executable
		return "sh " + script
	}
	return tool
}

func (p *project) makeTarget() []Suite {
	for _, target := range []string{"test", "tests", "check"} {
		rule := `(?m)^([\w./-]+ +)*` + target + `( +[\w./-]+)* *::?([^:=]|$)`
		if p.mentions(rule, "GNUmakefile", "[Mm]akefile") {
			return []Suite{{Run: "make " + target}}
		}
	}
	return nil
}
