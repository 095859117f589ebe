package sandbox

import (
	"slices"
	"strings"
)

// getEnv returns the value of name in env. As in os/exec, the last entry wins.
func getEnv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if n, value, _ := strings.Cut(entry, "="); n == name {
			return value
		}
	}
	return ""
}

// setEnv returns a copy of env with the NAME=value entries added, and each name
// only once: programs disagree on which of two entries counts.
func setEnv(env []string, entries ...string) []string {
	var out []string
	index := map[string]int{}
	for _, entry := range slices.Concat(env, entries) {
		name, _, _ := strings.Cut(entry, "=")
		if i, ok := index[name]; ok {
			out[i] = entry
			continue
		}
		index[name] = len(out)
		out = append(out, entry)
	}
	return out
}
