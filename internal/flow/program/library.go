package program

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/machine/cache"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/text"
)

//go:embed library/*.ts
var library embed.FS

// Library returns the module "lapwing" for a plan with a grant. What the grant
// lacks has a type that says so, and cannot be called. A nil grant has everything.
func (w World) Library(grant []string) script.Library {
	return w.library(grant, w.granted(grant).Declarations())
}

// EditorLibrary is the Library of every tool. Its declarations take seconds to write for a large service, so they are cached.
func (w World) EditorLibrary(c *cache.Cache) script.Library {
	key := cache.NewKey("declarations", w.libraryKey(nil))
	declarations, found := c.Get(key)
	if !found {
		declarations = []byte(w.Catalog.Declarations())
		c.Put(key, declarations)
	}
	return w.library(nil, string(declarations))
}

func (w World) granted(grant []string) service.Catalog {
	if grant == nil {
		return w.Catalog
	}
	return w.Catalog.Only(grant)
}

// libraryKey stands for a Library, and costs far less than to make it.
func (w World) libraryKey(grant []string) []byte {
	inputs := [][]byte{text.JSON(w.Builtins(grant))}
	for _, tool := range w.granted(grant).Tools {
		input, output := tool.Input, tool.Output
		tool.Input, tool.Output = nil, nil // to encode them would be most of the cost
		inputs = append(inputs, text.JSON(tool), input, output)
	}
	key := cache.NewKey("library", inputs...)
	return key[:]
}

func (w World) library(grant []string, declarations string) script.Library {
	held, _ := json.Marshal(w.Builtins(grant)) // strings always encode
	lib := script.Library{
		"z.ts": script.Z, "differences.ts": script.Differences, "json.ts": script.JSON,
		"tools.d.ts": declarations, "uses.d.ts": fmt.Sprintf(needs, held),
	}
	names, _ := fs.Glob(library, "library/*.ts")
	for _, name := range names {
		source, _ := library.ReadFile(name) // it is embedded
		lib[strings.TrimPrefix(name, "library/")] = string(source)
	}
	return lib
}

const needs = `type Held = %s;
export interface NotInUses<Word> { readonly notInUses?: Word }
export type Needs<Word, T> = Word extends Held[number] ? T : NotInUses<Word>;
`
