package workspace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
	"github.com/lapwing/lapwing/internal/text"
)

const (
	maxDamage     = 5   // sentences on files, and as many on refs, before the one that counts the rest
	maxDamageName = 200 // bytes of a name in a sentence
)

// Damage says, in a few one-line sentences for a person, what was destroyed between two
// snapshots that a diff would not show: ignored files that no tool makes again, files too
// large to keep, branches, tags, stash entries, the repository itself and nested ones. Each
// sentence has the command that brings the thing back, or says that none can. A command of
// Lapwing's starts with "lapwing rewind ID", where the caller puts the run's ID.
// The files in spared are passed over, as those that only a person could have changed. So are
// those that the snapshot base lacks: it has the user's files, and the agent may remove its own.
func (w *Workspace) Damage(base, from, to string, spared ...string) ([]string, error) {
	files, err := w.fileDamage(base, from, to, spared)
	if err != nil {
		return nil, fmt.Errorf("look for damage: %w", err)
	}
	refs, err := w.refDamage(from, to)
	if err != nil {
		return nil, fmt.Errorf("look for damage: %w", err)
	}
	nested, err := w.nestedDamage(from, to)
	if err != nil {
		return nil, fmt.Errorf("look for damage: %w", err)
	}
	return slices.Concat(files, refs, nested), nil
}

// A loss is one destroyed file, or all those in one ignored folder.
type loss struct {
	folder        string // the ignored folder, if they are in one
	first         pair
	count, unkept int
}

// lossFinder collects the losses between two snapshots.
type lossFinder struct {
	*Workspace
	base   string
	spared []string
	losses []*loss
}

// find looks under p. within is the outermost ignored folder that p is or lies in.
func (f *lossFinder) find(p pair, within string, inOutput bool) error {
	pairs, err := f.differences(p)
	if err != nil {
		return err
	}
	npmManifest, err := f.descend(p.from, []string{"package.json"})
	if err != nil {
		return err
	}
	for _, p := range pairs {
		isNpmOutput := npmManifest.isFile() && p.from.isDir() && p.from.ignored && slices.Contains(npmOutputFolders, p.from.name)
		if p.from.kind != folder {
			if isNpmOutput || !isLoss(p, inOutput) || slices.Contains(f.spared, p.path) {
				continue
			}
			inBase, err := f.lookup(f.base, p.path)
			if err != nil {
				return err
			}
			if inBase.kind != absent {
				f.add(p, within)
			}
			continue
		}
		inner := within
		if within == "" && p.from.ignored {
			inner = p.path
		}
		if err := f.find(p, inner, inOutput || isNpmOutput || isOutputFolder(p.from.name)); err != nil {
			return err
		}
	}
	return nil
}

// isLoss reports whether p destroys something of the user's that no diff shows.
func isLoss(p pair, inOutput bool) bool {
	switch {
	case p.to.kind == unknown: // it may well be there
		return false
	case p.from.kind == unread:
		return p.from.bulky && p.to.kind != unread || !p.from.ignored && !p.to.isDir()
	case !p.from.isFile() || p.from.hash == p.to.hash:
		return false
	case p.from.kind == unkept && p.to.stored() && p.from.size == p.to.size: // it has come to be kept
		return false
	case p.from.ignored:
		return !isOutputFile(p.from, inOutput)
	}
	return p.from.kind == unkept
}

func (f *lossFinder) add(p pair, folder string) {
	if len(f.losses) == 0 || folder == "" || f.losses[len(f.losses)-1].folder != folder {
		f.losses = append(f.losses, &loss{folder: folder, first: p})
	}
	l := f.losses[len(f.losses)-1]
	l.count++
	if !p.from.stored() {
		l.unkept++
	}
}

func (w *Workspace) fileDamage(base, from, to string, spared []string) ([]string, error) {
	tops, err := w.tops(from, to)
	if err != nil {
		return nil, err
	}
	finder := lossFinder{Workspace: w, base: base, spared: spared}
	if err := finder.find(tops, "", false); err != nil {
		return nil, err
	}
	past, err := w.history()
	if err != nil {
		return nil, err
	}
	// What is gone for good must not be among those that are only counted.
	losses := finder.losses
	slices.SortStableFunc(losses, func(a, b *loss) int { return cmp.Compare(min(b.unkept, 1), min(a.unkept, 1)) })
	var sentences []string
	for _, l := range losses[:min(len(losses), maxDamage)] {
		sentences = append(sentences, l.what()+"; "+l.remedy(from, past)+".")
	}
	if rest := len(losses) - maxDamage; rest > 0 {
		sentences = append(sentences, fmt.Sprintf("Files were deleted or overwritten in %s; `%s` brings back all that were kept, and undoes the work since.",
			text.Count(rest, "more place"), rewindCommand(from, "")))
	}
	return sentences, nil
}

func (l *loss) what() string {
	if l.count > 1 {
		return fmt.Sprintf("%d files in the ignored folder %s were deleted or overwritten", l.count, shown(l.folder))
	}
	was, now := l.first.from, l.first.to
	noun, verb := "file", "was overwritten"
	if was.isDir() {
		noun, verb = "folder", "lost files"
	}
	if was.ignored {
		noun = "ignored " + noun
	}
	if now.kind == absent {
		verb = "was deleted"
	}
	return fmt.Sprintf("The %s %s %s", noun, shown(l.first.path), verb)
}

func (l *loss) remedy(from string, past *history) string {
	path := l.first.path
	if l.count > 1 {
		path = l.folder
	}
	command := rewindCommand(from, path)
	switch {
	case l.unkept == 0 && l.count == 1:
		return "`" + command + "` brings it back"
	case l.unkept == 0:
		return "`" + command + "` brings them back"
	case l.unkept < l.count:
		return fmt.Sprintf("%d of them cannot be brought back, and `%s` brings back the rest", l.unkept, command)
	}
	if len(past.ids) > 0 {
		if e, _ := past.w.lookup(past.ids[0], path); e.stored() || e.kind == folder { // what is damaged reads as absent
			return "the latest content cannot be brought back, but `" + rewindCommand(past.ids[0], path) + "` gives what was kept at the run's start"
		}
	}
	return "no snapshot holds the content, so it cannot be brought back"
}

// rewindCommand returns the command that puts back a path, or everything if it cannot be typed.
func rewindCommand(snapshot, path string) string {
	command := fmt.Sprintf("lapwing rewind ID %.12s", snapshot)
	switch {
	case path == "" || !isPlain(path):
		return command
	case strings.HasPrefix(path, "-"):
		path = "./" + path
	}
	return command + " " + text.ShellWord(path)
}

// isPlain reports whether a name can be shown as it is within a command in a sentence.
func isPlain(name string) bool {
	return len(name) <= maxDamageName && !strings.Contains(name, "`") && text.OneLine(name, 2*maxDamageName) == name
}

func shown(name string) string {
	if isPlain(name) {
		return name
	}
	return text.OneLine(quote(name), maxDamageName)
}

func (w *Workspace) refDamage(from, to string) ([]string, error) {
	moved, err := w.movedRefs(to, from)
	if err != nil {
		return nil, err
	}
	objects := []string{w.GitDir()}
	if repo := gitdir.Find(w.dir); repo != nil {
		_, common := repo.Dirs()
		objects = []string{common, w.GitDir()}
	}
	var sentences []string
	rest := 0
	for _, c := range moved {
		if c.Name == "HEAD" && c.Now == "" {
			sentences = append(sentences, "The git repository was removed. Its settings, hooks and index cannot be brought back; run `git init` and then the commands for its branches.")
			continue
		}
		what := refLoss(c, objects)
		switch {
		case what == "":
		case len(sentences) == maxDamage:
			rest++
		case isPlain(c.Name):
			sentences = append(sentences, fmt.Sprintf("%s; `%s` brings it back.", what, w.Recovery(c)))
		default:
			renamed := RefChange{Name: fmt.Sprintf("%srecovered-%.12s", tagPrefix, c.Was), Was: c.Was}
			sentences = append(sentences, fmt.Sprintf("%s; `%s` brings it back under another name.", what, w.Recovery(renamed)))
		}
	}
	if rest > 0 {
		sentences = append(sentences, fmt.Sprintf("Of the branches, tags and stash entries, %d more went or moved; `%s` gives the command for each, and undoes the work since.",
			rest, rewindCommand(from, "")))
	}
	return sentences, nil
}

// refLoss says what a change of a ref destroyed, if anything. objects are git folders.
func refLoss(c RefChange, objects []string) string {
	if c.Was == "" || strings.HasPrefix(c.Was, "ref: ") {
		return ""
	}
	if c.Name == StashEntry {
		return fmt.Sprintf("The stash entry %.12s was dropped", c.Was)
	}
	subject := ""
	if name, ok := strings.CutPrefix(c.Name, tagPrefix); ok {
		subject = "The tag " + shown(name)
	}
	if name, ok := strings.CutPrefix(c.Name, branchPrefix); ok && !gitdir.Descends(c.Now, c.Was, objects...) {
		subject = "The branch " + shown(name)
	}
	switch {
	case subject == "":
		return ""
	case c.Now == "":
		return subject + " was deleted"
	}
	return fmt.Sprintf("%s was moved from %.12s to %.12s", subject, c.Was, c.Now)
}
