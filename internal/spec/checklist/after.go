package checklist

import (
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// maxDependencies bounds all items' dependencies together, which ranges could make quadratic.
const maxDependencies = 20 * MaxItems

const rangeMark = ` ?(?:[-–—]|\.\.\.?|…| to | through ) ?`

var (
	// keyword's groups are a negation, the keyword and a colon.
	keyword     = lazy.Regexp(`(?i)(not |n't |longer |never )?\b(depend(?:s|ent|ing)?[ -]?(?:up)?on|depends|dependenc(?:y|ies)|deps|blocked[ -]?by|prerequisites?|after|requires|needs|blocks|before)\b *(:*)`)
	markup      = strings.NewReplacer("*", "", "`", "", "\t", " ", "depends_on", "depends on", "blocked_by", "blocked by")
	emphasis    = lazy.Regexp(`\b_+|_+\b`)
	continues   = lazy.Regexp(`(?i)(?:[,:]|\b(?:and|on|by))$`)
	startsAsID  = lazy.Regexp(`^(?:` + taskID + `|` + dottedID + `)\b`)
	separator   = lazy.Regexp(`,|&| and | \+ `)
	taskIDs     = lazy.Regexp(`\b(` + taskID + `)(?:` + rangeMark + `(` + taskID + `))?\b`)
	leadingRef  = lazy.Regexp(`^(?i:tasks? |items? |steps? )?(?:(` + dottedID + `|\d+)` + rangeMark + `(` + dottedID + `|\d+)\b|(` + nameID + `))`)
	numeric     = lazy.Regexp(`^(?:` + dottedID + `|\d+)$`)
	isDotted    = lazy.Regexp(`^` + dottedID + `$`)
	wholeNumber = lazy.Regexp(`^\d+$`)
	nothing     = lazy.Regexp(`(?i)^(?:none|nothing|no|n/a|na)$`)
)

// A reference names an item, or the range of items from first to last.
type reference struct {
	first, last string
	// optional is for words that may be only prose, as in "depends on Redis". They count if an item has that name.
	optional bool
	// marked says that a colon or a bracket sets it off from the prose.
	marked bool
}

// references finds what a box's own text says that it depends on.
func (d *document) references(b *box) []reference {
	s := d.ownText(b)
	var refs []reference
	matches := keyword().FindAllStringSubmatchIndex(s, -1)
	for i, m := range matches {
		word := strings.ToLower(s[m[4]:m[5]])
		negated := m[2] >= 0
		if negated || word == "blocks" || word == "before" { // these two only end the clause before them
			continue
		}
		end := len(s)
		if i+1 < len(matches) {
			end = matches[i+1][0]
		}
		hasColon := m[7] > m[6]
		inBrackets := m[0] > 0 && s[m[0]-1] == '('
		refs = append(refs, parseClause(word, clause(s[m[1]:end]), hasColon, inBrackets)...)
	}
	return refs
}

func withoutMarkup(s string) string { return emphasis().ReplaceAllString(markup.Replace(s), "") }

// ownText returns a box's text without markup or code, and with a list of ids that spans lines on one.
func (d *document) ownText(b *box) string {
	previous := withoutMarkup(b.text)
	var out strings.Builder
	out.WriteString(previous)
	for _, i := range b.own {
		l := d.lines[i]
		if l.kind == fenced || l.kind == unclosed {
			continue
		}
		marker := listItem().FindString(l.text)
		s := withoutMarkup(strings.TrimLeft(l.text[len(marker):], " \t>"))
		switch {
		case startsAsID().MatchString(s):
			out.WriteString(", ")
		case marker == "" && continues().MatchString(previous):
			out.WriteString(" ")
		default:
			out.WriteString("\n")
		}
		out.WriteString(s)
		previous = s
	}
	return out.String()
}

// clause returns s up to the end of its sentence, or of the brackets that it is in.
func clause(s string) string {
	depth := 0
	for i, r := range s {
		switch r {
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		}
		fullStop := r == '.' && (i+1 == len(s) || s[i+1] == ' ' || s[i+1] == '\n') && !strings.HasSuffix(s[:i], ".")
		if depth < 0 || fullStop || r == '\n' || r == ';' || r == '|' {
			return s[:i]
		}
	}
	return s
}

// parseClause reads the list that follows a keyword. The plainer it is that the list
// is one of items, the more is taken for an id: "after 2 seconds" names none.
func parseClause(word, list string, hasColon, inBrackets bool) []reference {
	list = strings.Trim(list, " ,[]")
	everyday := word == "after" || word == "requires" || word == "needs"
	if everyday && !hasColon && !inBrackets && !startsAsID().MatchString(list) {
		return nil
	}
	aboutItems := word == "after" || strings.HasPrefix(word, "depends") || strings.HasPrefix(word, "blocked")
	var refs []reference
	for _, part := range separator().Split(list, -1) {
		part = strings.Trim(part, ` []"'`)
		if ids := taskIDs().FindAllStringSubmatch(part, -1); ids != nil {
			for _, id := range ids {
				refs = append(refs, reference{first: id[1], last: id[2]})
			}
			continue
		}
		match := leadingRef().FindStringSubmatch(part)
		if match == nil || nothing().MatchString(match[3]) {
			continue
		}
		ref := reference{first: match[1] + match[3], last: match[2], marked: hasColon || inBrackets}
		rest := part[len(match[0]):]
		alone := rest == "" || strings.HasPrefix(rest, " (")
		if !alone && !hasColon && (everyday || wholeNumber().MatchString(ref.first)) {
			continue
		}
		ref.optional = !alone || !aboutItems || !hasColon && !numeric().MatchString(ref.first)
		refs = append(refs, ref)
	}
	return refs
}

// names maps each id and label to the indexes of the boxes that have it.
func (d *document) names() (map[string][]int, error) {
	ids := map[string][]int{}
	labels := map[string][]int{}
	for i, b := range d.boxes {
		if b.id != "" {
			ids[b.id] = append(ids[b.id], i)
		}
		for _, label := range b.labels {
			labels[label] = append(labels[label], i)
		}
	}
	for i, b := range d.boxes {
		same := ids[b.id]
		if len(same) < 2 {
			continue
		}
		if wholeNumber().MatchString(b.id) { // numbering that starts again in each section
			b.id = ""
			continue
		}
		if b.open {
			other := same[0]
			if other == i {
				other = same[1]
			}
			return nil, d.errorAt(d.boxes[max(i, other)].line, "the id %s is already used on line %d; give each item its own", b.id, d.boxes[min(i, other)].line+1)
		}
	}
	for label, boxes := range labels {
		if ids[label] == nil {
			ids[label] = boxes
		}
	}
	return ids, nil
}

// resolveDependencies returns the ids of the tasks that each task depends on.
// What a step depends on, its task does; and to depend on a step is to depend on its task.
func (d *document) resolveDependencies() (map[*box][]string, error) {
	names, err := d.names()
	if err != nil {
		return nil, err
	}
	before, err := d.sectionDependencies(names)
	if err != nil {
		return nil, err
	}
	after := map[*box][]string{}
	seen := map[[2]*box]bool{}
	total := 0
	for _, b := range d.boxes {
		if b.task == nil || !b.open {
			continue
		}
		targets := before[b]
		total += len(targets)
		for _, ref := range d.references(b) {
			named, err := d.lookUp(names, ref, b)
			if err != nil {
				return nil, err
			}
			total += len(named)
			if total > maxDependencies {
				return nil, d.tooManyDependencies(b.line)
			}
			targets = append(targets, named...)
		}
		for _, target := range targets {
			pair := [2]*box{b.task, target.task}
			if !target.open || target.task == b.task || seen[pair] {
				continue
			}
			if !d.ensureID(names, target.task, target) {
				return nil, d.errorAt(target.task.line, "the item on line %d depends on this one, which needs an id of its own; add one, as in `(id: name)`", b.line+1)
			}
			seen[pair] = true
			after[b.task] = append(after[b.task], target.task.id)
		}
	}
	return after, nil
}

func (d *document) tooManyDependencies(line int) error {
	return d.errorAt(line, "more than the limit of %d dependencies; use phases instead of long ranges", maxDependencies)
}

// ensureID gives a task that has no id a label that is its alone, or else the id of its step.
func (d *document) ensureID(names map[string][]int, task, step *box) bool {
	for _, name := range slices.Concat([]string{task.id}, task.labels, []string{step.id}, step.labels) {
		if boxes := names[name]; len(boxes) == 1 && d.boxes[boxes[0]].task == task {
			task.id = name
			return true
		}
	}
	return false
}

// lookUp returns the boxes that a reference in from names.
func (d *document) lookUp(names map[string][]int, ref reference, from *box) ([]*box, error) {
	if ref.last == "" {
		ref.last = ref.first
	}
	for _, name := range []string{ref.first, ref.last} {
		boxes := names[name]
		switch {
		case len(boxes) == 1:
		case ref.optional, !d.numbered && isDotted().MatchString(name) && !ref.marked: // as in "drop this after 2.0"
			return nil, nil
		case len(boxes) == 0:
			return nil, d.errorAt(from.line, "this item depends on %q, and no item has that id", text.OneLine(name, maxTitle))
		default:
			return nil, d.errorAt(from.line, "this item depends on %q, which names the items on lines %d and %d; give each its own id",
				text.OneLine(name, maxTitle), d.boxes[boxes[0]].line+1, d.boxes[boxes[1]].line+1)
		}
	}
	first := names[ref.first][0]
	last := names[ref.last][0]
	return d.boxes[min(first, last) : max(first, last)+1], nil
}
