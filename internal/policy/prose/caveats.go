package prose

import (
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text/lazy"
)

// maxCaveats bounds those of one sentence, and reach how far among its neighbours they are sought.
const maxCaveats, reach = 6, 50

var (
	// excepts matches a sentence that takes back some of what came before it.
	excepts = lazy.Regexp(`(?i)^\W*(except|unless|but\b|however|otherwise|that said|this (is|rule|only)|that is)|\bexceptions?\b|\bexempt|(n't|not) appl(y|ies)\b`)
	// permits matches one that allows something.
	permits = lazy.Regexp(`(?i)\b(fine|ok|okay|acceptable|welcome|exempt|feel free|(is|are) (allowed|permitted|safe|editable)|(may|can) (be|use|run|edit|change|modify|call|add))\b`)
	hedges  = lazy.Regexp(`(?i)\b(except|unless|but|however|otherwise|only|if|when|until|may|can|sometimes|usually|apply|applies|optional)\b`)
	// standsAlone matches a reason, or another order: neither limits the sentence before it.
	standsAlone = lazy.Regexp(`(?i)^\W*(it|its|they|these|those|this|that|we|ci|see|use|run|never|always|do not|don't|no|ask|keep|prefer|avoid|fix|write|add|edit|regenerate|create|open|put|make)\b`)
	// frames matches a sentence that sets the scene for those after it.
	frames = lazy.Regexp(`(?i)^\W*(if|when|whenever|while|during|for|in|on|inside|within|under|once|after|until|unless|suppose|sometimes|previously|formerly)\b|\bused to\b`)
	// sweeps matches a sentence about a whole section, and widens one that limits nothing.
	sweeps = lazy.Regexp(`(?i)\b(these|following|this (section|file)|above|below)\b.*\b(appl(y|ies)|optional|suggestions|outdated|obsolete|ignored?|only (for|when|if|in|on)|(is|are) for)\b`)
	widens = lazy.Regexp(`(?i)^[\w ]+ appl(y|ies) (everywhere|to (all|every|any|the whole|the entire|this) (\w+ )?(agents?|contributors?|repo|repository|project|codebase|folder|directory|package))\.?$`)
	none   = lazy.Regexp(`(?i)^\W*(there are )?no exceptions\W*$`)
)

// withCaveats finds, for each sentence, the others that may limit it. It errs
// towards finding too many, since all that follows is that a model must read them.
func withCaveats(found []placed) []Sentence {
	all := make([]Sentence, len(found))
	for i, p := range found {
		all[i] = p.Sentence
	}
	limit := func(i, by int) {
		if c := &all[i].Caveats; i != by && len(*c) < maxCaveats && !slices.Contains(*c, all[by].Text) && !slices.Contains(all[i].Leads, all[by].Text) {
			*c = append(*c, all[by].Text)
		}
	}
	spans := make([][]string, len(found))
	for i, p := range found {
		for _, span := range Span.FindAllString(p.Text, 10) {
			spans[i] = append(spans[i], strings.Trim(span, "`*"))
		}
	}
	for by, p := range found {
		if p.Form == Code || none().MatchString(p.Text) {
			continue
		}
		words := Span.ReplaceAllString(p.Text, "``")
		for _, i := range neighbours(found, by, words) {
			limit(i, by)
		}
		sweeping := sweeps().MatchString(words) && !widens().MatchString(words)
		lifting := permits().MatchString(words) || excepts().MatchString(strings.Join(slices.Concat(p.Headings, p.Leads, []string{words}), " "))
		for i := 0; (sweeping || lifting) && i < len(found); i++ {
			if sweeping && within(found[i].Headings, p.Headings) || lifting && overlap(spans[i], spans[by]) {
				limit(i, by)
			}
		}
	}
	return all
}

// neighbours lists the sentences that found[by] may limit by where it stands.
func neighbours(found []placed, by int, words string) (limited []int) {
	p := found[by]
	for i := by + 1; frames().MatchString(words) && i < min(len(found), by+reach) && found[i].block == p.block; i++ {
		limited = append(limited, i)
	}
	excepting := excepts().MatchString(words)
	hedging := excepting || permits().MatchString(words) || hedges().MatchString(words)
	// Going back: its own paragraph, then each item that it is nested in.
	block, depth := p.block, p.depth
	for i := by - 1; i >= max(by-reach, 0) && slices.Equal(found[i].Headings, p.Headings); i-- {
		q := found[i]
		if q.depth < depth && q.depth > 0 {
			block, depth = q.block, q.depth
		}
		switch {
		case i == by-1 && q.depth == 0 && q.Form != Lead && slices.Contains(p.Leads, q.Text): // it goes on here, as "Do not commit" does in a list
		case q.block == block && (hedging || i == by-1 && !standsAlone().MatchString(words)):
		case (excepting || permits().MatchString(words) && !Span.MatchString(p.Text)) && opensBlock(found, by) && (q.block == found[by-1].block || q.depth > p.depth):
		default:
			continue
		}
		limited = append(limited, i)
	}
	return limited
}

func opensBlock(found []placed, i int) bool { return found[i-1].block != found[i].block }

func within(headings, section []string) bool {
	return len(headings) >= len(section) && slices.Equal(headings[:len(section)], section)
}

// overlap reports whether a code span of one list begins with one of the other, as `a/b` does with `a/`.
func overlap(these, those []string) bool {
	for _, a := range these {
		for _, b := range those {
			if strings.HasPrefix(a, b) || strings.HasPrefix(b, a) {
				return true
			}
		}
	}
	return false
}
