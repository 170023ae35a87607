package gitstore

import (
	"bytes"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/envelope"
)

// Two histories that both appended can never be joined by a merge commit: one
// side's version would not be a prefix of the result. So one side's lines are
// appended again after the other's.

// replayer builds commits on a tip by appending.
type replayer struct {
	*session
	tip git.Commit
}

// extension holds the append-only files of a tree in memory while lines are added to them.
type extension struct {
	*session
	tree  git.Hash
	open  int               // the number of the log's last segment
	files map[string][]byte // the whole content of each file that was read
}

func (p *replayer) extension() (*extension, error) {
	open, err := p.lastSegment(p.tip.Tree)
	return &extension{session: p.session, tree: p.tip.Tree, open: open, files: map[string][]byte{}}, err
}

// add appends lines, and returns the new content of each file that grew.
// It starts a new segment as a writer would, and never inside a pair.
func (x *extension) add(added appended, manifest []byte) (grown map[string][]byte, err error) {
	grown = map[string][]byte{}
	for key, lines := range added {
		if key == logKey {
			continue
		}
		old, err := x.content(key)
		if err != nil {
			return nil, err
		}
		x.files[key] = append(old, lines...)
		grown[key] = x.files[key]
	}
	if len(added[logKey]) == 0 {
		return grown, nil
	}
	segmented, err := declaresSegments(manifest)
	if err != nil {
		return nil, err
	}
	name := eventlog.SegmentPath(x.open)
	segment, err := x.content(name)
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(added[logKey]) {
		full := int64(len(segment)) >= x.repo.files.SegmentLimit(x.open)
		if segmented && full && !isOpsLine(line) {
			grown[name] = segment
			x.open++
			name, segment = eventlog.SegmentPath(x.open), nil
		}
		segment = endLine(append(segment, line...))
	}
	x.files[name] = segment
	grown[name] = segment
	return grown, nil
}

// content returns a file as it is so far, ready for another line.
func (x *extension) content(name string) ([]byte, error) {
	if data, ok := x.files[name]; ok {
		return endLine(data), nil
	}
	data, err := x.ReadFile(x.tree, name)
	return endLine(bytes.Clone(data)), err // the object cache may share the original
}

func isOpsLine(line []byte) bool {
	var parser envelope.Parser
	var e envelope.Event
	return parser.Parse(line, &e) != nil || e.IsOps()
}

// extend returns the new content of each file that grows when lines are added to the tip.
func (p *replayer) extend(added appended) (map[string][]byte, error) {
	manifest, err := p.ReadFile(p.tip.Tree, manifestPath)
	if err != nil {
		return nil, err
	}
	x, err := p.extension()
	if err != nil {
		return nil, err
	}
	return x.add(added, manifest)
}

// differing returns the changes to ordinary files that the tip does not have already.
func (p *replayer) differing(files git.Changes) (git.Changes, error) {
	changes := git.Changes{}
	for name, entry := range files {
		old, err := p.Lookup(p.tip.Tree, name)
		if err != nil {
			return nil, err
		}
		same := old.Hash == entry.Hash && old.Mode == entry.Mode
		if !same && (!isAppendOnly(name) || old.Hash.IsZero()) {
			changes[name] = entry
		}
	}
	return changes, nil
}

// stage turns appended lines and changes to ordinary files into what differs from the tip.
func (p *replayer) stage(added appended, files git.Changes) (git.Changes, error) {
	changes, err := p.differing(files)
	if err != nil {
		return nil, err
	}
	grown, err := p.extend(added)
	if err != nil {
		return nil, err
	}
	for name, data := range grown {
		if err := p.storeData(changes, name, data); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// storeVersions stores the append-only files as they are after each of the
// steps, and returns their entries by step. Each file's content is written once.
func (p *replayer) storeVersions(steps []step) ([]git.Changes, error) {
	x, err := p.extension()
	if err != nil {
		return nil, err
	}
	manifest, err := p.ReadFile(p.tip.Tree, manifestPath)
	if err != nil {
		return nil, err
	}
	type versions struct {
		newest []byte
		sizes  []int64
		steps  []int
	}
	files := map[string]versions{}
	entries := make([]git.Changes, len(steps))
	for i, st := range steps {
		entries[i] = git.Changes{}
		if entry, changed := st.files[manifestPath]; changed {
			if manifest, err = p.ReadBlob(entry.Hash); err != nil {
				return nil, err
			}
		}
		grown, err := x.add(st.added, manifest)
		if err != nil {
			return nil, err
		}
		for name, data := range grown {
			files[name] = versions{data, append(files[name].sizes, int64(len(data))), append(files[name].steps, i)}
		}
	}
	for name, v := range files {
		hashes, err := p.WritePrefixes(v.newest, v.sizes)
		if err != nil {
			return nil, err
		}
		for i, hash := range hashes {
			entries[v.steps[i]][name] = git.Entry{Mode: git.Regular, Hash: hash}
		}
	}
	return entries, nil
}

func (p *replayer) commit(changes git.Changes, author git.Signature, message string) (err error) {
	p.tip, err = p.WriteCommit(p.tip, changes, author, message)
	return err
}
