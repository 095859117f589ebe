package compile

import (
	"context"

	"github.com/lapwing/lapwing/internal/flow/compile/plain"
	"github.com/lapwing/lapwing/internal/policy/prose"
)

// Plainly compiles what needs no model, and accounts for the rest. It needs no type checker.
func Plainly(ctx context.Context, p *Project, sentences []Sentence) (Output, error) {
	out := Output{Files: map[string]string{}}
	for _, s := range sentences {
		entry := entryOf(s, NeedsModel, "")
		if s.Form == prose.Lead {
			entry.Status = NotARule
		} else if draft := plain.Compile(s, p.Tools); draft != nil {
			// One that fails its own examples, as "use `a -b`, not `a`" would, was not understood after all.
			rule := candidate{Name: nameOf(s), Source: render(s, *draft)}
			if verdict, err := p.try(ctx, rule); err != nil {
				return out, err
			} else if verdict.Trouble == "" {
				out.keep(&entry, rule, verdict)
			} else if verdict.NoProgram {
				entry.Why = verdict.Trouble
			}
		}
		out.Entries = append(out.Entries, entry)
	}
	return out, nil
}

func (o Output) keep(entry *Entry, rule candidate, v candidateResult) {
	o.Files[rule.Name] = rule.Source
	entry.Status = v.Kind
	if v.Gap != "" {
		entry.Status = Partial
	}
	entry.Why = v.Gap
	entry.Note = v.Note
	entry.Rule = rule.Name
	entry.Hash = hashOf(rule.Source)
}
