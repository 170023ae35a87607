package memory

import (
	"bytes"
	"fmt"
	"time"

	"github.com/foldlog/foldlog/memory/internal/cache"
)

// No line is written when a fact expires. In the index it stays live, and each reading compares its time with the clock.

// unexpired is a condition whose argument is the time now.
const unexpired = "(expires = 0 OR expires > ?)"

func (x *index) hasExpired(l *line) bool {
	return l.Status == Live && l.ExpiresMS != 0 && l.ExpiresMS <= x.now.UnixMilli()
}

// counts returns the size of the memory, less the facts that have expired.
func (x *index) counts() Counts {
	counts := x.Counts
	counts.Facts -= cache.One[int](x.db, "SELECT count(*) FROM lines WHERE expires != 0 AND expires <= ? AND state = 'live'", x.now.UnixMilli())
	return counts
}

const expiryMarkFormat = "<!-- Holds until %d -->\n"

// expiryMark is the line of a digest that says when the next fact expires, if one will.
func (x *index) expiryMark() string {
	next := cache.One[int64](x.db, "SELECT expires FROM lines WHERE expires != 0 AND expires > ? AND state = 'live' ORDER BY expires LIMIT 1", x.now.UnixMilli())
	if next == 0 {
		return ""
	}
	return fmt.Sprintf(expiryMarkFormat, next)
}

// isOutdated reports whether a fact has expired since a digest was made.
func isOutdated(digest []byte) bool {
	_, rest, _ := bytes.Cut(digest, []byte("\n"))
	var until int64
	_, _ = fmt.Fscanf(bytes.NewReader(rest), expiryMarkFormat, &until)
	return until != 0 && until <= time.Now().UnixMilli()
}
