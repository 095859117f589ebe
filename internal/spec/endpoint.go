package spec

import (
	"fmt"
	"regexp"
	"slices"
)

// CLIProvider is the provider whose models are agent CLIs, and so have no Endpoint.
const CLIProvider = "cli"

// An Endpoint is how one model is reached, where that differs from the rest of its provider's. It is
// pinned in the journal, so it never holds a secret: its values name variables, as a [Service]'s do.
type Endpoint struct {
	URL         string            `json:"url,omitempty"`
	KeyVariable string            `json:"key_variable,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
	// Local says that URL was of a local server when the run began.
	Local bool `json:"local,omitempty"`
}

var (
	// credentialHeader adds to secretName what gateways call their keys, such as Helicone-Auth and X-Portkey-Virtual-Key.
	credentialHeader = regexp.MustCompile(`(?i)(auth|key)$`)
	authScheme       = regexp.MustCompile(`(?i)^(bearer|basic|token) `)
	// secretVariable matches only names that the sandbox drops, and whose values are struck out of all output.
	secretVariable = regexp.MustCompile(`(?i)_(API_?KEY|KEY|TOKEN|SECRET|PASSWORD)$`)
)

func isCredentialHeader(name, value string) bool {
	return secretName.MatchString(name) || credentialHeader.MatchString(name) || authScheme.MatchString(value)
}

// checkHeader refuses a header whose credential the journal would keep, or a run's commands would get.
func checkHeader(name, value string) error {
	if !isCredentialHeader(name, value) {
		return nil
	}
	if err := CheckLiteral("authorization", value); err != nil {
		return err
	}
	return checkSecretVariables(VariablesIn(value)...)
}

// checkSecretVariables has secrets known by their names, which protects them from every run and not only from their own.
func checkSecretVariables(names ...string) error {
	i := slices.IndexFunc(names, func(name string) bool { return !secretVariable.MatchString(name) })
	if i < 0 {
		return nil
	}
	return fmt.Errorf("the agent's commands could read $%s; give the variable a name that ends in _KEY, _TOKEN, _SECRET or _PASSWORD", names[i])
}
