package checklist

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// Tick checks an item's box, and those of the steps that it had when it was read. Every other byte stays.
// The file may have been edited since. If the item is gone, or can no longer be told from
// another, Tick returns data as it is and false. An item that is already checked is found.
func Tick(data []byte, item Item) (ticked []byte, found bool) {
	doc, err := parse(data, "")
	if err != nil {
		return data, false
	}
	b := doc.find(item)
	if b == nil {
		return data, false
	}
	steps := map[string]bool{}
	for _, step := range item.Steps {
		steps[step] = true
	}
	lines := map[int]bool{b.line: b.open}
	for _, step := range b.nested {
		lines[step.line] = step.open && steps[digest(step.title)]
	}
	return checkBoxes(data, lines), true
}

func (d *document) find(item Item) *box {
	byKey := map[string]*box{}
	for i, keys := range d.keys() {
		for _, key := range keys {
			byKey[key] = d.boxes[i]
		}
	}
	for _, key := range item.Keys {
		if b := byKey[key]; b != nil {
			return b
		}
	}
	// An id finds a reworded item. Some words must remain, since a list that is written anew reuses its ids.
	var same []*box
	for _, b := range d.boxes {
		if id := stableID(b); id != "" && id == item.ID {
			same = append(same, b)
		}
	}
	if len(same) == 1 && sharesMostWords(item.Title, same[0].title) {
		return same[0]
	}
	return nil
}

// stableID is a box's id, unless that is a number such as 1.2, which shifts when an item is added above it.
func stableID(b *box) string {
	if numeric().MatchString(b.id) {
		return ""
	}
	return b.id
}

func sharesMostWords(before, now string) bool {
	words := strings.Fields(strings.ToLower(before))
	current := strings.Fields(strings.ToLower(now))
	kept := 0
	for _, word := range words {
		if slices.Contains(current, word) {
			kept++
		}
	}
	return 2*kept > len(words)
}

// keys returns what each box can be known by in a later version of the file. None depends on
// a mark, so ticking changes no key. The first is all of its text and its place among exact
// copies. The others leave more and more out, and are kept only if no other box has them.
func (d *document) keys() [][]string {
	keys := make([][]string, len(d.boxes))
	count := map[string]int{}
	titles := map[int]string{} // by line, so that a long parent is digested once
	for i, b := range d.boxes {
		titles[b.line] = digest(b.title)
		var place []string
		for s := b.section; s != nil; s = s.parent {
			place = append(place, s.heading)
		}
		for _, parent := range b.parents {
			if titles[parent] == "" {
				titles[parent] = digest(d.lines[parent].text)
			}
			place = append(place, titles[parent])
		}
		var body []string
		for _, own := range b.own {
			body = append(body, strings.TrimSpace(d.lines[own].text))
		}
		for _, step := range b.nested {
			body = append(body, step.title)
		}
		title := digest(b.id, b.title)
		inPlace := digest(title, digest(place...), b.preamble)
		keys[i] = []string{digest(inPlace, digest(body...)), inPlace, title}
		if stableID(b) == "" {
			keys[i] = append(keys[i], digest(b.title))
		}
		for _, key := range keys[i] {
			count[key]++
		}
	}
	copies := map[string]int{}
	for i, all := range keys {
		exact := all[0]
		copies[exact]++
		unique := slices.DeleteFunc(all[1:], func(key string) bool { return count[key] > 1 })
		keys[i] = append([]string{fmt.Sprintf("%s %d/%d", exact, copies[exact], count[exact])}, unique...)
	}
	return keys
}

func stepDigests(b *box) []string {
	var digests []string
	for _, step := range b.nested {
		if step.open {
			digests = append(digests, digest(step.title))
		}
	}
	return digests
}

func digest(parts ...string) string {
	const size = 8 // bytes, ample for the boxes of one file
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:size])
}

// checkBoxes writes an x between the first brackets of the lines at some indexes.
// It works on the file's own code units, so that nothing is encoded anew.
func checkBoxes(data []byte, lines map[int]bool) []byte {
	x := []byte("x")
	unitAt := func(i int) uint16 { return uint16(data[i]) }
	if bytes.HasPrefix(data, []byte("\xff\xfe")) {
		x = []byte("x\x00")
		unitAt = func(i int) uint16 { return binary.LittleEndian.Uint16(data[i:]) }
	} else if bytes.HasPrefix(data, []byte("\xfe\xff")) {
		x = []byte("\x00x")
		unitAt = func(i int) uint16 { return binary.BigEndian.Uint16(data[i:]) }
	}
	width := len(x)
	var out []byte
	copied := 0
	index := 0
	pending := lines[0]
	var previous uint16
	for i := 0; i+width <= len(data); i += width {
		unit := unitAt(i)
		switch {
		case unit == '\r' || unit == '\n' && previous != '\r':
			index++
			pending = lines[index]
		case pending && unit == '[':
			out = append(out, data[copied:i+width]...)
			out = append(out, x...)
		case pending && unit == ']':
			copied = i
			pending = false
		}
		previous = unit
	}
	return append(out, data[copied:]...)
}
