package program

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/singleflight"

	"github.com/lapwing/lapwing/internal/machine/cache"
	"github.com/lapwing/lapwing/internal/machine/script"
	"github.com/lapwing/lapwing/internal/text"
)

// Check type-checks the plan against what it is granted and, if withInput, its input against the plan.
// A check that passed is kept in passed, and is not made again.
func (p Program) Check(ctx context.Context, passed *cache.Cache, grant []string, withInput bool) error {
	checker, err := script.CheckerID()
	if err != nil {
		return err
	}
	c := typeCheck{Program: p, passed: passed, grant: grant, withInput: withInput}
	c.planKey = cache.NewKey("plan", []byte(checker), text.JSON(p.Source), p.libraryKey(grant))
	if withInput {
		c.inputTypes = inputTypes(p.Input, p.Source.Files)
	}
	if c.hasPassed() {
		return nil
	}

	// Children that start side by side wait for the first one's check, which is likely to serve them all.
	// It reports on its own input, under its own context, so only what it leaves in the cache is shared.
	first := false
	_, err, _ = checksUnderWay.Do(c.planKey.String(), func() (any, error) {
		first = true
		return nil, c.run(ctx)
	})
	if first {
		return err
	}
	return c.run(ctx)
}

var checksUnderWay singleflight.Group

// A typeCheck is one call of Check.
type typeCheck struct {
	Program
	passed    *cache.Cache
	grant     []string
	withInput bool

	planKey cache.Key // of all but the input
	// inputTypes are wider than the input's own. A plan that takes one takes every input that has it.
	inputTypes []string
}

func (c typeCheck) exactKey() cache.Key {
	if !c.withInput {
		return c.planKey
	}
	return cache.NewKey("plan and input", c.planKey[:], c.Input)
}

func (c typeCheck) typeKey(inputType string) cache.Key {
	return cache.NewKey("plan and input's type", c.planKey[:], []byte(inputType))
}

func (c typeCheck) hasPassed() bool {
	for _, inputType := range c.inputTypes {
		if _, found := c.passed.Get(c.typeKey(inputType)); found {
			return true
		}
	}
	_, found := c.passed.Get(c.exactKey())
	return found
}

func (c typeCheck) run(ctx context.Context) error {
	if c.hasPassed() { // while it waited
		return nil
	}
	source := c.whole()
	library := c.Library(c.grant)
	if c.withInput {
		source.Files[inputFile] = c.inputSource(forTypeCheck(c.Input, source.Files, library))
	}
	err := script.Check(ctx, source, library)
	problems, judged := errors.AsType[script.Problems](err)
	if err != nil && !judged {
		return err
	}

	key := c.exactKey()
	for i, inputType := range slices.Backward(c.inputTypes) { // so the widest that fits has the last word
		isMisfit := func(q script.Problem) bool { return q.File == inputFile && q.Line == trialLine(i) }
		if !slices.ContainsFunc(problems, isMisfit) {
			key = c.typeKey(inputType)
		}
		problems = slices.DeleteFunc(problems, isMisfit)
	}
	if len(problems) > 0 {
		return c.explain(problems)
	}
	c.passed.Put(key, nil)
	return nil
}

// inputSource gives the plan a value of each wider type, and then its input. Each trial has a line
// to itself, so that no other mistake can be taken for a type that does not fit.
func (c typeCheck) inputSource(input string) string {
	var source strings.Builder
	fmt.Fprintf(&source, "import plan from %s;\n", c.entry())
	source.WriteString("type Input = typeof plan extends (input: infer I) => unknown ? I : unknown;\n")
	for i, inputType := range c.inputTypes {
		fmt.Fprintf(&source, "declare const wide%d: %s;\n", i, inputType)
		fmt.Fprintf(&source, "export const trial%d: Input = wide%[1]d;\n", i)
	}
	if input == "" {
		source.WriteString("export const input: undefined extends Input ? {} : Input = {};\n")
	} else {
		fmt.Fprintf(&source, "export const input: Input = %s;\n", input)
	}
	return source.String()
}

// trialLine is where inputSource tries the type of that index.
func trialLine(index int) int { return 4 + 2*index }

var notInUses = regexp.MustCompile(`NotInUses|does not exist on type '(Tools'|.*CallOptions)`)

// explain words the checker's problems for someone who has never seen the files that Lapwing adds.
func (p Program) explain(problems script.Problems) script.Problems {
	in := func(file string) script.Problems {
		return slices.DeleteFunc(slices.Clone(problems), func(q script.Problem) bool { return q.File != file })
	}
	own := slices.DeleteFunc(slices.Clone(problems), func(q script.Problem) bool { return q.File == mainFile || q.File == inputFile })
	for i, q := range own {
		if strings.Contains(q.Message, "'Untyped'") {
			own[i].Message += " The tool has no output schema, so parse its result: z.object({...}).parse(JSON.parse(String(result)))."
		} else if notInUses.MatchString(q.Message) {
			own[i].Message += " Is it in the plan's `export const uses = [...]`?"
		}
	}
	atTop := func(preface string, q script.Problem) script.Problems {
		lines := strings.Split(q.Message, "\n")
		return script.Problems{{File: p.Source.Entry, Line: 1, Column: 1, Message: preface + text.OneLine(lines[len(lines)-1], 600)}}
	}
	switch exports := in(mainFile); {
	case len(own) > 0: // the others only follow from these
		return own
	case len(exports) > 0 && strings.Contains(exports[0].Message, "mocks"):
		return p.atMocks(atTop("", exports[0]))
	case len(exports) > 0:
		return atTop("a plan exports a default function, and may export verify and mocks. ", exports[0])
	}
	return atTop("the input does not fit the plan. ", in(inputFile)[0])
}
