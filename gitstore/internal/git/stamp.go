package git

import (
	"os"
	"path/filepath"
	"strings"
)

// Stamp tells, without opening a file, that HEAD has not moved. Git replaces a
// ref by renaming, so any move gives its file another identity.
type Stamp []stamped

type stamped struct {
	path string
	info os.FileInfo // nil if absent
}

// StampHead stamps the files that decide HEAD's commit. Take it before reading that commit.
func (d Dir) StampHead() (s Stamp) {
	for ref := "HEAD"; len(s) < 8; {
		info, _ := os.Stat(d.refPath(ref))
		s = append(s, stamped{d.refPath(ref), info})
		text, err := os.ReadFile(d.refPath(ref))
		target, symbolic := strings.CutPrefix(strings.TrimSpace(string(text)), "ref: ")
		if err != nil {
			packed := filepath.Join(d.Common, "packed-refs")
			info, _ := os.Stat(packed)
			return append(s, stamped{packed, info})
		}
		if !symbolic {
			return s
		}
		ref = target
	}
	return nil
}

// Holds reports whether the stamped files are as they were.
func (s Stamp) Holds() bool {
	for _, was := range s {
		now, _ := os.Stat(was.path)
		if (now == nil) != (was.info == nil) || now != nil && (!os.SameFile(now, was.info) || !now.ModTime().Equal(was.info.ModTime())) {
			return false
		}
	}
	return len(s) > 0
}
