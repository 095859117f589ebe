package text

import (
	"slices"
	"strings"
)

// LookupEnv is os.LookupEnv for a list of NAME=value entries. As in os/exec, the last entry wins.
func LookupEnv(env []string, name string) (value string, ok bool) {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// Getenv is LookupEnv with an empty value for a variable that is not set.
func Getenv(env []string, name string) string {
	value, _ := LookupEnv(env, name)
	return value
}
