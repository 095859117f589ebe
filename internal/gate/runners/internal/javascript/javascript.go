// Package javascript has what the descriptors of JavaScript's test runners share.
package javascript

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"

	"github.com/lapwing/lapwing/internal/gate/census"
)

// sharedSource is the module that the probes of JavaScript's runners share.
//
//go:embed shared.cjs
var sharedSource string

// IsPackageManager reports whether a call is of npm or the like.
var IsPackageManager = census.Program("npm", "npx", "pnpm", "yarn", "bun", "bunx")

// Manifest returns the workspace's package.json, if it has one.
func Manifest(c *census.Collector) string {
	data, _ := c.ReadFile("package.json")
	return string(data)
}

// Preload has Node load a probe before every program, if the command may start the
// named one. A report takes its place, since the two would name tests differently.
func Preload(c *census.Collector, p *census.Probe, name, source string) {
	mayStart := c.Runs(IsPackageManager) || strings.Contains(c.Script, name) || strings.Contains(Manifest(c), name)
	if c.Plan.Report != "" || !mayStart {
		return
	}
	p.File(name+".cjs", source)
	if !p.HasFile("shared.cjs") {
		p.File("shared.cjs", sharedSource)
	}
	preload := p.File("preload.cjs", fmt.Sprintf("require(\"./%s.cjs\");\n", name))
	p.Prepend("NODE_OPTIONS", " ", "--require="+strconv.Quote(preload))
}
