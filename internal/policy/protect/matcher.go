package protect

import (
	"iter"
	"path"
	"slices"
	"strings"
	"sync"
)

var rulePatterns = sync.OnceValue(func() (all [][]pattern) {
	for _, r := range rules {
		all = append(all, parsePatterns(r.names))
	}
	return all
})

var (
	vendored      = parsePatterns("{/vendor,node_modules,site-packages}/")
	testLibraries = parsePatterns(vendoredLibraries)
	fixtures      = parsePatterns(fixtureFolders + " fixtures/")
	// built holds what a build makes, which may be copies of tests and their configuration.
	built = parsePatterns("{build,dist,target,out,coverage,htmlcov,.next}/")
	// junkFiles are never protected and never refused.
	junkFiles = parsePatterns("__pycache__/ .DS_Store .coverage .*" + asideSuffix + " .*" + asideSuffix + "/")
	// results are what tests leave among their fixtures. They count as fixtures unless git ignores them.
	results = parsePatterns("*.{log,tmp,out,db,sqlite,sqlite3,o,class,pyc} *.{actual,received}.* {tmp,temp,output,outputs,logs,reports,results,.cache}/")
)

// A matcher is the rules as they apply to one run.
type matcher struct {
	Pins
	active []int // indexes into rules
}

func (p Pins) matcher() matcher {
	pol := matcher{Pins: p}
	for i, r := range rules {
		if r.when == "" || p.uses(r.when) {
			pol.active = append(pol.active, i)
		}
	}
	return pol
}

// uses reports whether the run uses one of the tools, which are separated by spaces.
func (p Pins) uses(tools string) bool {
	return slices.ContainsFunc(strings.Fields(tools), func(tool string) bool { return slices.Contains(p.Tools, tool) })
}

// matching yields the rules that name file, in order, each with the folder in
// which its pattern starts.
func (p matcher) matching(file string) iter.Seq2[rule, string] {
	return func(yield func(rule, string) bool) {
		names := strings.Split(file, "/")
		is := func(patterns []pattern) bool {
			_, ok := match(patterns, names)
			return ok
		}
		switch {
		case covers(p.Editable, file) || is(junkFiles):
			return
		case covers(p.Protect, file):
			yield(rule{why: whyAsked, restriction: frozen, ban: everywhere}, ".")
			return
		case file == p.Spec:
			yield(rule{why: whySpec, restriction: frozen, ban: everywhere}, ".")
			return
		case p.Dotenv && file == ".env":
			yield(rule{why: whyAgent, restriction: frozen, ban: everywhere}, ".")
			return
		case covers(p.Hooks, file):
			yield(rule{why: whyGit, restriction: frozen, ban: everywhere}, ".")
			return
		case is(testLibraries):
			yield(rule{why: whyRunner, restriction: frozen}, ".")
			return
		case is(vendored) && file != "vendor/modules.txt" && !slices.Contains(p.Scripts, file):
			return
		}
		for _, i := range p.active {
			folder, ok := match(rulePatterns()[i], names)
			if rules[i].names == "" {
				folder = "."
				ok = slices.Contains(p.Scripts, file)
			}
			if ok && rules[i].sparesFixtures { // by where the settings begin, since a skill may have fixtures of its own
				_, isFixture := match(fixtures, strings.Split(folder+"/file", "/"))
				ok = !isFixture
			}
			if ok && !yield(rules[i], folder) {
				return
			}
		}
		if covers(p.Suites, file) || families[path.Ext(file)] == "java" && javaTests().MatchString(path.Base(file)) && !strings.Contains(file, "src/main/") {
			yield(rule{why: whyTest, restriction: tested}, ".")
		}
	}
}

// ruleFor returns the rule for a file that was there when the run began.
func (p matcher) ruleFor(file string) rule {
	for r := range p.matching(file) {
		if r.restriction != unrestricted {
			return r
		}
	}
	return rule{}
}

// Protects reports whether writing to a file, given from the workspace's top,
// may be undone, and says why and what stays possible. It goes by the name
// alone, so it is a warning: only Enforce decides.
func (p Pins) Protects(file string, exists bool) (why string, ok bool) {
	file = path.Clean(file)
	if within(".git/hooks", file) || file == ".git/config" {
		return "it is " + whyGit, !p.editableOutside(file)
	}
	for r, folder := range p.matcher().matching(file) {
		switch {
		case r.restriction == tested:
			return "", false
		case exists && r.restriction == mixed:
			return "it is " + r.why + ", which must stay as they are", true
		case exists && r.restriction == frozen,
			!exists && r.onlyIf == nil && (r.ban == everywhere || r.ban != nowhere && folder == "."):
			return "it is " + r.why, true
		}
	}
	return "", false
}

// Configures reports whether a file is a manifest or a runner's configuration,
// which every check may need.
func (p Pins) Configures(file string) bool {
	for r := range p.matcher().matching(file) {
		if r.why == whyMixed || r.why == whyConfig && path.Dir(file) == "." {
			return true
		}
	}
	return false
}

// editableOutside reports whether editable names a path outside the snapshots. A glob
// that starts with a wildcard is about the project's own files, and does not.
func (p Pins) editableOutside(file string) bool {
	return slices.ContainsFunc(p.Editable, func(glob string) bool {
		return glob != "." && !strings.HasPrefix(glob, "*") && covers([]string{glob}, file)
	})
}
