package service

import (
	"slices"
	"strings"
)

// A selection holds the tools that are wanted of one service, by their own names. Nil is all of them.
type selection []string

// selectionOf reads the words of a `uses` that are about a service, and reports whether there are any.
func selectionOf(service string, uses []string) (wanted selection, used bool) {
	if uses == nil || slices.Contains(uses, service+".*") {
		return nil, true
	}
	for _, word := range uses {
		if name, ok := strings.CutPrefix(word, service+"."); ok {
			wanted = append(wanted, name)
		}
	}
	slices.Sort(wanted)
	return wanted, wanted != nil
}

// among returns the selection as it applies to a service with these tools. With a name that
// is none of theirs it takes them all, so that the caller can suggest the one that was meant.
func (s selection) among(tools []string) selection {
	for _, name := range s {
		if !slices.Contains(tools, name) {
			return nil
		}
	}
	return s
}

func (s selection) has(name string) bool { return s == nil || slices.Contains(s, name) }
