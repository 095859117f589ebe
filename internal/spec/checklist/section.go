package checklist

import (
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

// A section on dependencies is free prose, most of it about phases and stories. Only what
// sets a list of ids on each side of a word of order is read: "T008 blocks T009, T015".

const (
	anyID     = `(?:` + taskID + `|\d+(?:\.\d+)*)`
	listedID  = `\b(?:(?:` + taskID + `|` + dottedID + `)|(?i:tasks?) ` + anyID + `)\b`
	listJoint = `(?:` + rangeMark + `| ?[,/&+] ?(?:and )?| and )`
)

var (
	dependencyHeading = lazy.Regexp(`(?i)dependenc|execution order`)
	// orderWord's groups are a word that puts its left side first, and one that puts it last.
	orderWord = lazy.Regexp(`(?i)(→|-+>|\b(?:blocks?|before|precedes?)\b)|\b(depends? (?:up)?on|blocked by|after|requires?|needs?|follows?)\b`)
	// clauseEnd also cuts at a negation, which leaves its two sides in different clauses.
	clauseEnd = lazy.Regexp(`[;|]|\. | [-–—] [a-z]|n't|\b(?i:not|cannot|no|never|nothing|none|parallel|independent(?:ly)?|while|but|because|since|so)\b`)
	idList    = lazy.Regexp(listedID + `(?:` + listJoint + `(?:(?i:tasks?) )?` + anyID + `\b)*`)
	idOrRange = lazy.Regexp(`(` + anyID + `)(?:` + rangeMark + `(?:(?i:task) )?(` + anyID + `))?`)
	lastJoint = lazy.Regexp(`^(.*)(?:, | and )(.*)$`)
	// sameSubject matches the start of words that are about a subject named earlier.
	sameSubject = lazy.Regexp(`(?i)^ (it|its|they|this|we|you|work|start|starting|beginning|running|proceeding)\b`)
	aside       = lazy.Regexp(` ?\([^()]*\)`)
)

// isOnDependencies reports whether a section is, or is part of, one on the order of the items.
func (s *section) isOnDependencies() bool {
	return s != nil && (dependencyHeading().MatchString(s.heading) || s.parent.isOnDependencies())
}

// An ordering says that some items come before others.
type ordering struct{ earlier, later []reference }

// orderings reads one line of such a section.
func orderings(line string) (all []ordering) {
	line = aside().ReplaceAllStringFunc(withoutMarkup(line), func(s string) string {
		if idList().MatchString(s) {
			return s
		}
		return ""
	})
	line = strings.NewReplacer("[P]", "", "[", "", "]", "").Replace(line)
	for _, clause := range clauseEnd().Split(strings.Join(strings.Fields(line), " "), -1) {
		all = append(all, clauseOrderings(clause)...)
	}
	return all
}

func clauseOrderings(clause string) (all []ordering) {
	words := orderWord().FindAllStringSubmatchIndex(clause, -1)
	parts := orderWord().Split(clause, -1)
	var subject []reference
	if lists := idLists(parts[0]); len(lists) > 0 {
		subject = lists[len(lists)-1]
	}
	for i, word := range words {
		// What lies between two words is the object of one and the subject of the next, as in a chain
		// of arrows, unless it falls in two: "T2 needs T1, T4 needs T3".
		objectText, nextText := parts[i+1], parts[i+1]
		isArrow := strings.ContainsAny(clause[word[0]:word[1]], "→>")
		if halves := lastJoint().FindStringSubmatch(objectText); halves != nil && !isArrow && i+1 < len(words) {
			nextWord := clause[words[i+1][0]:words[i+1][1]]
			if !onlySaysWhen(halves[2], nextWord, parts[i+2], subject) {
				objectText, nextText = halves[1], halves[2]
			}
		}
		if objects := idLists(objectText); len(objects) > 0 && word[2] >= 0 {
			all = append(all, ordering{earlier: subject, later: objects[0]})
		} else if len(objects) > 0 {
			all = append(all, ordering{earlier: objects[0], later: subject})
		}
		if lists := idLists(nextText); len(lists) > 0 {
			subject = lists[len(lists)-1]
		}
	}
	return all
}

// onlySaysWhen reports whether a word of order, between two texts, goes on about the clause's subject
// and so takes no subject from the list before it: "T3 needs T1 and T2 before it can start".
func onlySaysWhen(left, word, right string, subject []reference) bool {
	if !strings.EqualFold(word, "before") && !strings.EqualFold(word, "after") {
		return false
	}
	if lists := idLists(right); len(lists) > 0 {
		return slices.Equal(lists[0], subject)
	}
	endsInID := strings.TrimSpace(idList().ReplaceAllString(left, "")) == ""
	return endsInID || sameSubject().MatchString(right)
}

func idLists(s string) (lists [][]reference) {
	for _, list := range idList().FindAllString(s, -1) {
		var refs []reference
		for _, m := range idOrRange().FindAllStringSubmatch(list, -1) {
			refs = append(refs, reference{first: m[1], last: m[2], optional: true})
		}
		lists = append(lists, refs)
	}
	return lists
}

// sectionDependencies returns the boxes that the sections on dependencies put before each box.
func (d *document) sectionDependencies(names map[string][]int) (map[*box][]*box, error) {
	before := map[*box][]*box{}
	total := 0
	lookUp := func(refs []reference) (boxes []*box) {
		for _, ref := range refs {
			found, _ := d.lookUp(names, ref, nil) // an optional one has no error
			if total += len(found); total <= maxDependencies {
				boxes = append(boxes, found...)
			}
		}
		return boxes
	}
	for _, line := range d.onDependencies {
		for _, o := range orderings(d.lines[line].text) {
			earlier, later := lookUp(o.earlier), lookUp(o.later)
			total += len(earlier) * len(later)
			if total > maxDependencies {
				return nil, d.tooManyDependencies(line)
			}
			for _, b := range later {
				if !slices.Contains(earlier, b) {
					before[b] = append(before[b], earlier...)
				}
			}
		}
	}
	return before, nil
}
