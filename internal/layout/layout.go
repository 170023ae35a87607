// Package layout names the paths in an agent repo. Those of the two streams
// are eventlog.Events and eventlog.Facts.
package layout

import (
	"path"
	"strings"
)

// What the format gives every agent.
const (
	Manifest     = "AGENT.md"
	IdentityDir  = "identity"
	IdentityFile = "IDENTITY.md" // the whole identity, in a repo that has no IdentityDir
	Skills       = "skills"
	Journal      = "journal/JOURNAL.md"
	Snapshots    = "snapshots"
	Artifacts    = "artifacts"
	// ContentDir holds attached content, each file under its SHA-256.
	ContentDir = Artifacts + "/sha256"
)

// Rules is the folder of the agent's rules and settings, and the rest are in it.
const (
	Rules          = ".agent"
	Policies       = Rules + "/policies.toml"
	Packs          = Rules + "/packs"
	AllowedSecrets = Rules + "/allowed-secrets"
	Prices         = Rules + "/prices.toml"
	Config         = Rules + "/config.toml"
	Lease          = Rules + "/lease"
	Head           = Rules + "/HEAD"
)

// Content returns the path of attached content, given its SHA-256 in hex.
func Content(hash string) string {
	split := min(2, len(hash))
	return ContentDir + "/" + hash[:split] + "/" + hash[split:]
}

// ContentHash is the reverse of [Content]. It reports false for any other path.
func ContentHash(path string) (string, bool) {
	hash := strings.ReplaceAll(strings.TrimPrefix(path, ContentDir), "/", "")
	return hash, len(hash) == 64 && strings.Trim(hash, "0123456789abcdef") == "" && Content(hash) == path
}

// IsRule reports whether a file is the policies, a pack or the allow-list.
func IsRule(file string) bool {
	return file == Policies || file == AllowedSecrets || path.Dir(file) == Packs && path.Ext(file) == ".json"
}

// Under reports whether a path is inside a folder.
func Under(dir, path string) bool { return strings.HasPrefix(path, dir+"/") }
