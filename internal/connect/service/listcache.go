package service

import (
	"bytes"
	"encoding/gob"

	"github.com/lapwing/lapwing/internal/machine/cache"
)

// listKey covers all that a document's tools depend on. Of the headers and the
// query only the names count, so no credential is in it.
func (o *openAPI) listKey(source []byte, wanted selection) cache.Key {
	settings := []any{o.isFetched(), names(o.endpoint.header), names(o.endpoint.url.Query()), wanted}
	return cache.NewKey("OpenAPI tools", source, encode(settings))
}

func (o *openAPI) cachedTools(key cache.Key) (tools []Tool, found bool) {
	entry, found := o.cache.Get(key)
	if !found {
		return nil, false
	}
	unread := bytes.NewReader(entry)
	decoder := gob.NewDecoder(unread)
	for unread.Len() > 0 {
		var t Tool
		if decoder.Decode(&t) != nil {
			return nil, false
		}
		tools = append(tools, t)
	}
	return tools, true
}

// cacheTools keeps nothing of a document that repeats a secret, as one made for its reader may in an example.
func (o *openAPI) cacheTools(key cache.Key, tools []Tool) {
	var entry bytes.Buffer
	encoder := gob.NewEncoder(&entry)
	for _, t := range tools { // one at a time, since gob copies a large message again and again as it reads it
		if encoder.Encode(t) != nil {
			return
		}
	}
	if !o.secrets.OccurIn(entry.Bytes()) {
		o.cache.Put(key, entry.Bytes())
	}
}
