package spec

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

// configProfiles reads sets of settings that --profile lays over lapwing.yaml.
func (s *Spec) configProfiles(v value) error {
	if v.shape != mapping {
		return v.errorf("expected a profile's name, a colon, and its settings")
	}
	s.profiles = map[string]value{}
	for _, item := range v.items {
		s.profiles[item.key] = item
	}
	return nil
}

func (s *Spec) useProfile(flags []Flag) error {
	i := slices.IndexFunc(flags, func(f Flag) bool { return f.Name == "profile" })
	if i < 0 {
		return nil
	}
	name := flags[i].Values[0]
	if len(s.profiles) == 0 {
		return fmt.Errorf("--profile: %s has no `profiles`", ConfigFile)
	} else if _, ok := s.profiles[name]; !ok {
		return fmt.Errorf("--profile: no profile %q; %s", name, text.Suggest(name, slices.Sorted(maps.Keys(s.profiles))))
	}
	return s.apply(s.profiles[name], profileKeys)
}

// ServerCommands returns the command of each MCP server of lapwing.yaml, under every profile.
func (s Spec) ServerCommands() (commands [][]string) {
	commands = slices.Clone(s.commands)
	for _, profile := range s.profiles {
		for _, service := range profile.field("tools").items {
			command, _ := argv(service.field("command")) // a run under that profile says what is wrong
			commands = append(commands, command)
		}
	}
	return commands
}

// origin matches a URL up to its path. A variable there may stand for any origin.
var origin = regexp.MustCompile(`^(https?://)?[^/?#]*`)

func sameOrigin(a, b string) bool { return origin.FindString(a) == origin.FindString(b) }

// checkHeadersRestated refuses a profile that moves a service or a model to another origin, and says
// nothing of a header that may hold a credential. That would send a live token to a test host.
func checkHeadersRestated(item value, earlier map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(earlier)) {
		mayBeCredential := len(VariablesIn(earlier[name])) > 0 || isCredentialHeader(name, earlier[name])
		restated := slices.ContainsFunc(item.field("headers").items, func(v value) bool { return strings.EqualFold(v.key, name) })
		if mayBeCredential && !restated {
			return notRestated(item, "headers."+name)
		}
	}
	return nil
}

// checkEndpointRestated is checkHeadersRestated for a model, which may have a key too.
func checkEndpointRestated(item value, earlier Endpoint) error {
	if earlier.KeyVariable != "" && item.field("key").key == "" {
		return notRestated(item, "key")
	}
	return checkHeadersRestated(item, earlier.Headers)
}

func notRestated(item value, key string) error {
	return item.errorf(`%s: the profile's url is on another host, which would get the credential in %s; set %[2]s in the profile too, or to "" to send none`, item.key, key)
}
