package spec

import (
	"fmt"
	"strings"
)

// split parts a spec into its front matter, the number of lines above that, and its prompt.
func split(name, source string) (front string, offset int, body string, err error) {
	opened, start, at := false, 0, 0
	for line := range strings.Lines(source) {
		end := at + len(line)
		switch mark := strings.TrimRight(line, " \t\n\u00a0"); {
		case opened && (mark == "---" || mark == "..."):
			return source[start:at], offset, strings.TrimLeft(source[end:], "\n"), nil
		case opened:
		case mark == "---":
			opened, start = true, end
			offset++
		case mark == "":
			offset++
		default:
			return "", 0, source, nil
		}
		at = end
	}
	if opened {
		return "", 0, "", fmt.Errorf("%s:%d: the front matter is never closed; put a line of `---` between it and the prompt", name, offset)
	}
	return "", 0, source, nil
}

// PromptOf returns a spec's text without its front matter.
func PromptOf(source string) string {
	_, _, body, _ := split("", source) // one that is never closed has no prompt
	return body
}
