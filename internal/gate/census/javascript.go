package census

import (
	_ "embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// preloadShared is the module that the probes of JavaScript's runners share.
//
//go:embed probes/shared.cjs
var preloadShared string

var isPackageManager = program("npm", "npx", "pnpm", "yarn")

// manifest returns the workspace's package.json, if it has one.
func (t *Taker) manifest() string {
	data, _ := t.read("package.json")
	return string(data)
}

// preload has Node load a probe before every program, if the command may start the
// named one. A report takes its place, since the two would name tests differently.
func (p *probe) preload(t *Taker, name, source string) {
	mayStart := t.command.runs(isPackageManager) || strings.Contains(t.Script, name) || strings.Contains(t.manifest(), name)
	if t.plan.Report != "" || !mayStart {
		return
	}
	p.file(name+".cjs", source)
	if shared := p.file("shared.cjs", ""); p.files[shared] == "" {
		p.files[shared] = preloadShared
	}
	p.prepend("NODE_OPTIONS", " ", "--require="+strconv.Quote(p.file("preload.cjs", fmt.Sprintf("require(\"./%s.cjs\");\n", name))))
}

var (
	scriptFile = regexp.MustCompile(`\.[cm]?[jt]sx?$`)
	// typeTestFile matches the files whose tests pass by compiling, and never run.
	typeTestFile = regexp.MustCompile(`[.-]d\.[cm]?tsx?$`)
	declaresTest = regexp.MustCompile(`(?m)(?:^|[{;]|=>)\s*(it|test)(?:\.each\b|\()`)
	// ownHelper matches a function that only shares its name with a library's.
	ownHelper = regexp.MustCompile(`\bfunction (assert|expect|it|test)\b|\b(assert|expect|it|test) = (\(|function|async|\w+ =>|console)`)
)

// An assertion is a style that a test file may use, and a use of it that must fail.
type assertion struct{ sign, failing string }

// plantScript returns a test for each of the assertions that a file uses.
func plantScript(assertions []assertion) func(file, source, name string) string {
	return func(file, source, name string) string {
		declare := declaresTest.FindStringSubmatch(source)
		if !scriptFile.MatchString(file) || typeTestFile.MatchString(file) || declare == nil || ownHelper.MatchString(source) {
			return ""
		}
		var tests string
		for _, a := range assertions {
			if regexp.MustCompile(`(^|[^\w.$])` + a.sign).MatchString(source) {
				title := name + " " + strings.Join(word.FindAllString(a.failing, -1), " ")
				tests += fmt.Sprintf(";%s(%q, () => { %s; });\n", declare[1], title, a.failing)
			}
		}
		return tests
	}
}

var word = regexp.MustCompile(`[A-Za-z]+`)
