package rules

import (
	"bytes"
	"encoding/gob"
	"maps"
	"slices"

	"github.com/lapwing/lapwing/internal/machine/cache"
	"github.com/lapwing/lapwing/internal/spec"
)

// cached keeps the build of a set, since a hook is a new process each time, and bundling would be most of its cost.
func cached(builds *cache.Cache, set spec.Rules, build func() (compiledSet, error)) (compiledSet, error) {
	var inputs [][]byte
	for _, name := range slices.Sorted(maps.Keys(set.Files)) {
		inputs = append(inputs, []byte(name), []byte(set.Files[name]))
	}
	key := cache.NewKey("rules", inputs...)

	var b compiledSet
	if data, found := builds.Get(key); found && gob.NewDecoder(bytes.NewReader(data)).Decode(&b) == nil {
		return b, nil
	}
	b, err := build()
	if err != nil {
		return b, err
	}
	var data bytes.Buffer
	if gob.NewEncoder(&data).Encode(b) == nil { // or else it is built again
		builds.Put(key, data.Bytes())
	}
	return b, nil
}
