package agentcli

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/gateway"
	"github.com/lapwing/lapwing/internal/files"
)

// maxSettings is the size above which a file is not searched for keys, in bytes.
const maxSettings = 4 << 20

// maxCopied is the size above which a file is not copied into a temporary home. Some hold a CLI's history beside its settings.
const maxCopied = 256 << 20

// A Home is a folder of the user's in which a CLI keeps settings, its login and
// its state. Whoever can write there can plant a hook that runs, unconfined, in
// the user's next session. So a confined CLI gets a temporary home, which lasts one
// job. Nothing is ever carried back from it.
type Home struct {
	Path string
	// Variable moves the home, to its value joined with Subfolder.
	Variable, Subfolder string

	// Linked holds globs for what the temporary home links to, read-only. A file that holds a key is copied instead.
	Linked []string
	// Copied lists files that the CLI may change.
	Copied []string
	// LoginFile is a JSON file. In its copy, every field named in SecretFields has a stand-in.
	LoginFile    string
	SecretFields []string
	// HoldsKeys hides a home that has no LoginFile from other commands all the same.
	HoldsKeys bool
	// AlwaysTemporary is set if the CLI takes some settings from nowhere else, so that even an
	// unconfined one needs a temporary home.
	AlwaysTemporary bool
}

// settings returns, by their names in the temporary home, the real paths to link to and the contents to write.
func (h Home) settings(access Access) (links, copies map[string]string) {
	links = map[string]string{}
	copies = map[string]string{}
	for _, glob := range h.Linked {
		names, _ := fs.Glob(os.DirFS(h.Path), glob) // the only error is a bad glob
		for _, name := range names {
			real, err := filepath.EvalSymlinks(filepath.Join(h.Path, name))
			if err != nil {
				continue
			}
			content := readSmall(real)
			if safe := access.forAgent(content); safe != content {
				copies[name] = safe
			} else {
				links[name] = real
			}
		}
	}
	return links, copies
}

// readSmall returns nothing for a folder, or a file that is too large to be settings.
func readSmall(path string) string {
	content, _ := files.Read(os.OpenFile, path, maxSettings) // what cannot be read here, the agent cannot read either
	return string(content)
}

// readWhole reads a file that the agent may get a copy of, so that its servers are found in all that is copied.
func readWhole(path string) (string, error) {
	content, err := files.Read(os.OpenFile, path, maxCopied)
	return string(content), err
}

// populate fills the temporary home at path.
func (h Home) populate(path string, access Access) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	links, copies := h.settings(access)
	for _, file := range h.Copied {
		if content, err := readWhole(filepath.Join(h.Path, file)); err == nil { // else the CLI does without, or says what it lacks
			copies[filepath.Base(file)] = access.forAgent(content)
		}
	}
	login, err := h.standInLogin(access)
	if err != nil {
		return err
	}
	if login != nil {
		copies[h.LoginFile] = string(login)
	}

	for name, target := range links {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(path, name)), 0o700); err != nil {
			return err
		}
		if err := os.Symlink(target, filepath.Join(path, name)); err != nil {
			return err
		}
	}
	for name, content := range copies {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(path, name)), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(path, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// standInLogin returns the agent's copy of the login file, or nil if the user has none.
func (h Home) standInLogin(access Access) ([]byte, error) {
	file := filepath.Join(h.Path, h.LoginFile)
	decoder := json.NewDecoder(strings.NewReader(readSmall(file)))
	decoder.UseNumber()
	var fields map[string]any
	if h.LoginFile == "" || decoder.Decode(&fields) != nil {
		return nil, nil //nolint:nilerr // the CLI says that it is not logged in
	}
	h.replaceSecrets(fields, "", access)
	var encoded bytes.Buffer
	if err := json.NewEncoder(&encoded).Encode(fields); err != nil {
		return nil, err
	}

	login := encoded.Bytes()
	for _, key := range access.keys() {
		if key.Login == nil || key.Login.File != file {
			continue
		}
		var err error
		login, err = key.Login.WithStandIn(login, key.StandIn)
		if err != nil {
			return nil, err
		}
	}
	return login, nil
}

// replaceSecrets gives a key its stand-in. A secret that no route knows gets one that leads nowhere.
func (h Home) replaceSecrets(fields map[string]any, prefix string, access Access) {
	keys := access.keys()
	for name, value := range fields {
		secret, isText := value.(string)
		inner, isObject := value.(map[string]any)
		switch {
		case slices.Contains(access.KeepTokens, prefix+name):
		case isObject:
			h.replaceSecrets(inner, prefix+name+".", access)
		case isText && secret != "" && slices.Contains(h.SecretFields, name):
			fields[name] = gateway.StandIn
			if i := slices.IndexFunc(keys, func(k gateway.Key) bool { return k.Value == secret }); i >= 0 {
				fields[name] = keys[i].StandIn
			}
		}
	}
}
