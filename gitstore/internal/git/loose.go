package git

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zlib"
)

const (
	largeLoose   = 64 << 10 // bytes on disk
	maxInflation = 1032     // that deflate can reach
)

// largeLooseBlob reads a blob such as the open segment straight into memory of its size. Go-git
// would grow a buffer to hold it, which takes five times as much. Whatever
// is not a large, loose and sound blob is left to go-git, which also says what is wrong.
func (d Dir) largeLooseBlob(h Hash) ([]byte, bool) {
	info, err := os.Stat(d.loosePath(h))
	if err != nil || info.Size() < largeLoose {
		return nil, false
	}
	file, err := os.Open(d.loosePath(h))
	if err != nil {
		return nil, false
	}
	defer file.Close()
	inflated, err := zlib.NewReader(bufio.NewReaderSize(file, largeLoose))
	if err != nil {
		return nil, false
	}
	content := bufio.NewReader(inflated)
	var size int64
	if _, err := fmt.Fscanf(content, "blob %d\x00", &size); err != nil || size < 0 || size > maxInflation*info.Size() {
		return nil, false
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(content, data); err != nil {
		return nil, false
	}
	_, err = content.ReadByte() // the stream's checksum is checked at its end
	return data, errors.Is(err, io.EOF)
}
