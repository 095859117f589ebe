package spec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/lapwing/lapwing/internal/engine"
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

// ForPlan reads the settings under which a plan runs in the workspace dir.
func ForPlan(dir string, flags []Flag) (Spec, error) {
	s, err := Config(dir)
	if s.Flags = flags; err != nil {
		return s, err
	}
	err = cmp.Or(s.useProfile(flags), s.applyFlags(flags))
	return s, err
}

// Loop returns the spec of a loop that a plan asks for, in JSON, under the
// settings s. It can say what is to be done and by whom, but nothing of the sandbox.
func (s Spec) Loop(options json.RawMessage) (Spec, error) {
	root, err := parseJSON("loop", options)
	if err != nil {
		return s, err
	}
	s.Until, s.Tasks, s.Setup, s.Notify, s.Services, s.Uses = nil, nil, nil, nil, nil, nil
	known := with(workKeys, agentKeys, promptKey)
	delete(known, "uses")
	if err := s.apply(root, known); err != nil {
		return s, err
	}
	if len(s.Until) == 0 || s.Prompt == "" {
		return s, root.errorf("it needs a prompt, and a gate as until")
	}
	return s, nil
}

// Allowance reads the budget that a plan gives a child, in JSON.
func Allowance(limits json.RawMessage) (engine.Budget, error) {
	s := Spec{Budget: engine.Budget{}}
	if len(limits) == 0 {
		return s.Budget, nil
	}
	root, err := parseJSON("budget", limits)
	if err == nil {
		err = fields(root, &s, budgetKeys)
	}
	return s.Budget, err
}

// parseJSON reads settings that were never in a file, so that where is their only place.
func parseJSON(where string, data json.RawMessage) (value, error) {
	var convert func(decoded any) value
	convert = func(decoded any) value {
		v := value{where: where}
		switch decoded := decoded.(type) {
		case map[string]any:
			v.shape = mapping
			for _, key := range slices.Sorted(maps.Keys(decoded)) {
				item := convert(decoded[key])
				item.key = key
				v.items = append(v.items, item)
			}
		case []any:
			v.shape = list
			for _, item := range decoded {
				v.items = append(v.items, convert(item))
			}
		case float64:
			v.text = strconv.FormatFloat(decoded, 'f', -1, 64)
		case string, bool:
			v.text = fmt.Sprint(decoded)
		}
		return v
	}
	var decoded any
	err := json.Unmarshal(data, &decoded)
	return convert(decoded), err
}
