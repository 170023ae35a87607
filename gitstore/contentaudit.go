package gitstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/remedy"
)

// AuditContent returns a fault for each attached file that the working copy lacks or has altered, or that a restore would.
func (r *Repo) AuditContent(ctx context.Context) (faults []error, err error) {
	segments, err := r.Segments()
	if err != nil {
		return nil, err
	}
	names := contentNames{}
	if err := names.addFromSegments(r, segments); err != nil || len(names) == 0 {
		return nil, err
	}
	var intact []string
	for _, name := range slices.Sorted(maps.Keys(names)) {
		data, mode, err := r.readInside(name)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil && mode == 0:
			faults = append(faults, repairable(fmt.Errorf("the attached content %s is missing", name)))
		case !contentIs(name, data):
			faults = append(faults, repairable(fmt.Errorf("the attached content %s does not match its hash", name)))
		default:
			intact = append(intact, name)
		}
	}
	if r.gitErr != nil {
		return faults, nil
	}
	leftOut, err := inSession(r, func(s *session) ([]string, error) { return s.leftOut(intact) })
	for _, name := range leftOut {
		faults = append(faults, repairable(fmt.Errorf("the last commit has the event that attaches %s, but not that content", name)))
	}
	return faults, err
}

// leftOut returns the content that HEAD lacks or has altered although its event is committed.
func (s *session) leftOut(names []string) ([]string, error) {
	log, err := s.growingLog()
	if errors.Is(err, eventlog.ErrDamaged) { // what is committed cannot be told, and check 4 says why
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer log.close()
	due, err := uncommittedContent(log)
	return slices.DeleteFunc(names, func(name string) bool { return due[name] || s.unchanged(name) }), err
}

// planContent puts back the content that the working copy or HEAD lacks, where a copy can be found.
func (p *repairer) planContent() error {
	var segments []string
	for n := 0; n <= p.last; n++ {
		segments = append(segments, eventlog.SegmentPath(n))
	}
	names := contentNames{}
	err := names.addFromSegments(p.repo, segments)
	if err != nil && !errors.Is(err, envelope.ErrLongLine) { // the repair drops such a line
		return err
	}
	pending, err := p.repo.pending()
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		_, intact := p.inWorkTree(name)
		if intact && (slices.Contains(pending, name) || p.unchanged(name)) {
			continue
		}
		data, found := p.findContent(name)
		if !found {
			data, found = p.contentInHistory(name)
		}
		if !found {
			p.repo.warn("%s", remedy.Line(errContentLost(name)))
			continue
		}
		fix := "put back the content that its hash names"
		if intact {
			fix = "have the next commit take it"
		}
		p.plan.Files = append(p.plan.Files, FileRepair{Path: name, Fixes: []string{fix}, mended: data})
	}
	return nil
}

// contentInHistory looks for an unaltered copy of content in every commit of the branch.
func (s *session) contentInHistory(name string) (data []byte, ok bool) {
	for c, err := range s.Ancestors(s.head.Hash) {
		if err != nil {
			break
		}
		data = s.committedContent(c, name)
		if contentIs(name, data) {
			return data, true
		}
	}
	return nil, false
}
