package sandbox

import "github.com/lapwing/lapwing/internal/spec"

// HidesSockets reports whether, on such a network, commands are kept from the Unix sockets that a policy does not name.
func (b Backend) HidesSockets(network spec.NetworkMode) bool {
	if m, ok := b.mechanism.(interface{ hidesSockets(spec.NetworkMode) bool }); ok {
		return m.hidesSockets(network)
	}
	return b.mechanism != nil
}

// GuardsFiles reports whether what is read-only or hidden stays so inside a writable folder, as git's hooks and .env must.
func (b Backend) GuardsFiles() bool {
	if m, ok := b.mechanism.(interface{ guardsFiles() bool }); ok {
		return m.guardsFiles()
	}
	return b.mechanism != nil
}

// Check returns an error, with the remedies, if the back end cannot keep p's hosts, secrets or git hooks from commands.
func (b Backend) Check(p Policy) error {
	if m, ok := b.mechanism.(interface{ check(Policy) error }); ok {
		return m.check(p)
	}
	return nil
}
