package census

import (
	_ "embed"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

//go:embed probes/reporter.mjs
var nodeReporter string

// nodeRunner is counted by a reporter that stands in for the default one.
var nodeRunner = &runner{
	name:   "node --test",
	starts: isNodeTest,
	probe:  probeNode,
	plant: plantScript([]assertion{
		{`assert\(`, "assert(Date.now() < 0)"},
		{`assert\.ok\(`, "assert.ok(Date.now() < 0)"},
		{`assert\.equal\(`, "assert.equal(1, 2)"},
		{`assert\.strictEqual\(`, "assert.strictEqual(1, 2)"},
		{`assert\.deepEqual\(`, "assert.deepEqual([1], [2])"},
		{`assert\.deepStrictEqual\(`, "assert.deepStrictEqual([1], [2])"},
		{`assert\.throws\(`, "assert.throws(() => 1)"},
	}),
}

func isNodeTest(args []string) bool { return program("node")(args) && slices.Contains(args, "--test") }

var nodeTestScript = regexp.MustCompile(`\bnode [^"]*--test[ "]`)

func probeNode(t *Taker, p *probe) {
	manifest := t.manifest()
	mayStart := t.command.runs(isNodeTest) || t.command.runs(isPackageManager) && nodeTestScript.MatchString(manifest)
	// Node refuses a second reporter that has no destination of its own.
	hasReporter := strings.Contains(t.Script+text.Getenv(t.plan.Env, "NODE_OPTIONS")+manifest, "--test-reporter")
	if mayStart && !hasReporter && t.plan.Report == "" {
		reporter := url.URL{Scheme: "file", Path: p.file("reporter.mjs", nodeReporter)}
		p.prepend("NODE_OPTIONS", " ", "--test-reporter="+reporter.String())
	}
}
