package sandbox

import (
	"slices"
)

// Covers reports whether n allows all that an entry of Hosts would.
func (n Network) Covers(entry string) bool {
	wanted, err := parseHosts([]string{entry})
	allowed, _ := parseHosts(n.Hosts) // what does not parse allows nothing
	if err != nil || n.Mode != NetworkListed {
		return err == nil && n.Mode == NetworkOpen
	}
	to := wanted[0]
	return slices.ContainsFunc(allowed, func(h host) bool { return h == to || h.allows(to) && (h.wildcard || !to.wildcard) })
}
