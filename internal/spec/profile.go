package spec

import (
	"fmt"
	"maps"
	"slices"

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
