package ledger

import (
	"slices"

	"github.com/foldlog/foldlog/ledger/internal/record"
)

// Using returns a recorder whose new nodes say that they rest on these facts. Give
// the ids of the versions that were read. The ledger does not look them up.
func (r Recorder) Using(facts ...string) Recorder {
	r.by.Uses = new(slices.Compact(slices.Sorted(slices.Values(facts))))
	return r
}

// use links the new node to the facts that its author used.
func (d *draft) use(by record.Author) {
	if by.Uses == nil {
		return
	}
	for _, fact := range *by.Uses {
		d.links = append(d.links, record.UseFact(d.id, fact))
	}
}
