package viewer

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"

	"github.com/klauspost/compress/gzip"
)

// pieces is the data of an exported page. Each is JSON, compressed, in base64:
// so no recorded text is ever seen by the HTML parser.
type pieces struct {
	html   bytes.Buffer
	zipper *gzip.Writer
	err    error // the first failure
}

func (p *pieces) add(name string, value any) {
	data, err := json.Marshal(value)
	p.err = cmp.Or(p.err, err)
	p.addJSON(name, data)
}

func (p *pieces) addJSON(name string, data []byte) {
	fmt.Fprintf(&p.html, `<script type="text/plain" id="piece-%s">`, html.EscapeString(name))
	text := base64.NewEncoder(base64.StdEncoding, &p.html)
	if p.zipper == nil {
		p.zipper = gzip.NewWriter(text)
	}
	p.zipper.Reset(text)
	_, err := p.zipper.Write(data)
	p.err = cmp.Or(p.err, err, p.zipper.Close(), text.Close())
	p.html.WriteString("</script>\n")
}

// A shelf holds pieces of about this much JSON, so that the page unpacks only what it needs.
const pieceBytes = 512 << 10

// shelf packs values into a row of pieces, each an array.
type shelf struct {
	pieces *pieces
	name   string
	size   int // of all the JSON so far
	number int
	open   []byte
}

// put returns the number of the piece that has the value.
func (s *shelf) put(value any) int {
	if len(s.open) >= pieceBytes {
		s.flush()
	}
	data, err := json.Marshal(value)
	s.pieces.err, s.size = cmp.Or(s.pieces.err, err), s.size+len(data)
	s.open = append(append(s.open, ','), data...)
	return s.number
}

func (s *shelf) flush() {
	if len(s.open) > 0 {
		s.pieces.addJSON(fmt.Sprint(s.name, "-", s.number), fmt.Appendf(nil, "[%s]", s.open[1:]))
		s.number, s.open = s.number+1, s.open[:0]
	}
}
