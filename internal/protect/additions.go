package protect

import (
	"slices"
	"strings"
)

var (
	importLine = lazily(`^(import\b|from \S+ import\b|use \w|(const|let|var) .*\brequire\()`)
	word       = lazily(`\w+`)
	skips      = lazily(`(?i)[.@](skip(if|f|now|test|unless)?|importorskip|xfail|expectedfailure)\b|` +
		`#\[ignore|#!?\[cfg\(|@Disabled|@Ignore|//go:build|\+build|__test__|^return\b`)
	opensTest = lazily(`\b(def|func|fn|void|fun|class|function) \w|\b(it|test|describe)(\.\w+)*\(|=>`)
)

// onlyAdds reports whether now is was with lines put in. Spacing, line ends and
// trailing commas do not count, and an import may gain names. A skip or a return
// that is put in apart from a new function belongs to an old test, and counts as
// a change.
//
// An added line can still defeat a test in ways that no pattern knows, which is
// why the gate must also pass with the original.
func onlyAdds(was, now string) bool {
	rest, words := significant(now), map[string]bool{}
	for _, w := range word().FindAllString(now, -1) {
		words[w] = true
	}
	for _, line := range significant(was) {
		if importLine().MatchString(line) {
			if slices.ContainsFunc(word().FindAllString(line, -1), func(w string) bool { return !words[w] }) {
				return false
			}
			continue
		}
		i := slices.Index(rest, line)
		if i < 0 || disables(rest[:i]) {
			return false
		}
		rest = rest[i+1:]
	}
	return !disables(rest)
}

func disables(added []string) bool {
	return slices.ContainsFunc(added, skips().MatchString) && !slices.ContainsFunc(added, opensTest().MatchString)
}

func significant(text string) (lines []string) {
	for line := range strings.Lines(plain(text)) {
		if line = strings.TrimSuffix(strings.Join(strings.Fields(line), " "), ","); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// gains returns a match of re in now, if now has more of them than was.
func gains(re expression, was, now string) (found string, ok bool) {
	if re == nil {
		return "", false
	}
	matches := re().FindAllString(plain(now), -1)
	if len(matches) <= len(re().FindAllString(plain(was), -1)) {
		return "", false
	}
	return matches[len(matches)-1], true
}

// plain returns text without a byte-order mark, and with Unix line ends.
func plain(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}
