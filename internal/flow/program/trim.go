package program

import (
	"encoding/json"
	"slices"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/machine/script"
)

// maxSpareResults is how many bytes of results' schemas are pinned for tools that a plan
// is granted and never calls. A repair may call them, so they are kept unless they are a burden.
const maxSpareResults = 1 << 20

// TrimmedCatalog returns p's catalog without the schemas of results that the plan cannot get, if they are
// large, as with "stripe.*". Each tool stays callable, and such a result has the type unknown.
func (p Program) TrimmedCatalog() service.Catalog {
	called, known := p.calledTools()
	if !known {
		return p.Catalog
	}
	trimmed := p.Catalog
	trimmed.Tools = slices.Clone(trimmed.Tools)
	spare := 0
	for i, tool := range trimmed.Tools {
		if !called[tool.Name] && tool.Output != nil {
			spare += len(tool.Output)
			trimmed.Tools[i].Output = json.RawMessage("{}")
		}
	}
	if spare <= maxSpareResults {
		return p.Catalog
	}
	return trimmed
}

// calledTools returns the tools that the source names. They are not known to be all
// if it passes `tools` around, computes a name, or may hand its grant on to a child.
func (p Program) calledTools() (called map[string]bool, known bool) {
	for _, child := range []string{"plan", "agent", "bootstrap"} {
		if len(script.Members(p.Source, child)) > 0 {
			return nil, false
		}
	}
	called = map[string]bool{}
	for _, members := range script.Members(p.Source, "tools") {
		if len(members) < 2 {
			return nil, false
		}
		called[members[0]+"."+members[1]] = true
	}
	return called, true
}
