package agents

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// eachLine passes each JSON object of a file to visit until that returns false, and counts the lines.
func eachLine(source io.Reader, tally *Tally, visit func(gjson.Result) bool) error {
	buffered := bufio.NewReader(source)
	source = buffered
	if magic, _ := buffered.Peek(4); string(magic) == "\x28\xb5\x2f\xfd" {
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer decoder.Close()
		source = decoder
	}
	lines := bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), 64<<10)
	if start, _ := lines.Peek(3); bytes.HasPrefix(start, []byte("{\n")) || string(start) == "{\r\n" {
		lines = joined(lines)
	}
	var buffer []byte
	var err error
	for number := 1; err == nil; number++ {
		buffer, err = readLine(lines, buffer[:0])
		line := bytes.TrimSpace(buffer)
		if len(line) == 0 {
			continue
		}
		tally.Lines++
		if len(buffer) > maxLineBytes || !rawjson.IsObject(line) || wire.Validate(line) != nil {
			tally.Unreadable++
			tally.FirstUnreadable = cmp.Or(tally.FirstUnreadable, number)
		} else if !visit(gjson.ParseBytes(line)) {
			return nil
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// joined puts a file that is one indented JSON document on one line.
func joined(source io.Reader) *bufio.Reader {
	spaced := runes.Map(func(r rune) rune {
		if r == '\n' {
			return ' '
		}
		return r
	})
	return bufio.NewReader(transform.NewReader(source, spaced))
}

// readLine appends a line to buffer. Of one over the limit it keeps only enough to show that.
func readLine(r *bufio.Reader, buffer []byte) ([]byte, error) {
	for {
		part, err := r.ReadSlice('\n')
		if len(buffer) <= maxLineBytes {
			buffer = append(buffer, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return buffer, err
		}
	}
}
