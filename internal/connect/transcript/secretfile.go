package transcript

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// LeftOut stands for the input and the result of a call on a file of secrets. Nothing tells what in those is secret.
const LeftOut = "[left out: the call names a file of secrets]"

var (
	pathArgument = lazy.Regexp(`(?m)^(?:file_path|filePath|absolute_path|path|include|glob): (.+)$`)
	patchedFile  = lazy.Regexp(`(?m)^\*\*\* (?:\w+ File|Move to): (.+)$`)
	// notOfAPath is what comes before a path within a word, as in --env-file=.env or 'cat .env'.
	notOfAPath = lazy.Regexp(`(?s)^.*[\s=<>'"]`)
	firstWord  = lazy.Regexp(`^[\w./-]+ `)
)

// OnSecretFile reports whether e is a call whose result must be replaced by [LeftOut].
func (e Entry) OnSecretFile() bool { return len(e.secretFiles()) > 0 }

// withoutSecretFiles leaves of such a call only its first word and the files, since a command may hold what it writes.
func (e Entry) withoutSecretFiles() Entry {
	names := strings.Join(e.secretFiles(), " ")
	if names == "" {
		return e
	}
	if program := firstWord().FindString(e.Text); e.Text != program+names {
		e.Text = program + "… " + names
	}
	if e.Input != "" {
		e.Input = LeftOut
	}
	return e
}

// secretFiles returns the files of secrets that a call names.
func (e Entry) secretFiles() (names []string) {
	if e.Kind != ToolCall {
		return nil
	}
	patched := patchedFile().FindAllStringSubmatch(e.Text+"\n"+e.Input, -1)
	var words []string
	if len(patched) == 0 {
		words = wordsOf(e.Text)
	}
	for _, match := range slices.Concat(patched, pathArgument().FindAllStringSubmatch(e.Input, -1)) {
		words = append(words, match[1])
	}
	for _, word := range words {
		name := notOfAPath().ReplaceAllString(strings.TrimRight(word, `'"`), "")
		isProse := !strings.ContainsAny(name, "./_") && name != e.Text // such as "credentials"
		if workspace.IsSecret(name) && !isProse && name != "process.env" {
			names = append(names, name)
		}
	}
	return slices.Compact(names)
}

// wordsOf returns a command's arguments and the targets of its redirections, or the words of any other text.
// A here-document is left out, since self.key in a program is no file.
func wordsOf(subject string) (words []string) {
	file, err := text.ParseShell(subject)
	if err != nil {
		return strings.Fields(subject)
	}
	add := func(word *syntax.Word) { words = append(words, subject[word.Pos().Offset():word.End().Offset()]) }
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Redirect:
			add(node.Word)
		case *syntax.CallExpr:
			for _, word := range node.Args {
				add(word)
			}
		}
	}
	return words
}
