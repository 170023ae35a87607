package eventlog

// PurgeSpec describes a purge: the one way in which a store takes text out of its streams.
type PurgeSpec struct {
	// Texts are removed wherever they are.
	Texts []string
	// IDs name nodes and facts, each of which loses all of its own texts.
	IDs []string
	// DryRun only reports.
	DryRun bool
	// Push replaces the branches of Remote, which is by default that of a sync. Alone, it publishes an earlier purge.
	Push   bool
	Remote string
	// Actor is who the log names.
	Actor Actor
}

// PurgePlace is somewhere that a text occurs. Its name never shows the text.
type PurgePlace struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	Why  string `json:"why,omitempty"` // it is left as it is
}

// Purged is what a purge did, or would do.
type Purged struct {
	// ID is that of the event that records the purge. It is empty if no history was changed.
	ID     string       `json:"id"`
	Places []PurgePlace `json:"places"`
	// Left lists what the purge cannot reach.
	Left     []PurgePlace `json:"left"`
	Commits  int          `json:"commits"` // that get new names
	Branches []string     `json:"branches"`
	Pushed   []string     `json:"pushed"`
	// Unpushed lists the remotes that still hold the texts.
	Unpushed []string `json:"unpushed"`
}
