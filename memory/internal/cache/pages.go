package cache

import (
	"encoding/binary"
	"hash/crc32"
	"sync"
	"unsafe"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// SQLite believes whatever it reads from its file. This VFS, which wraps the
// system's, ends each page with a checksum and verifies it at each read. So a
// damaged page is an error and never an answer, and a query still reads only
// the pages that it needs.
//
// The driver is C translated to Go. An address in its memory is a uintptr, and
// a C function pointer is the address inside a Go func value.

const (
	vfsName     = "foldlog-checked-pages"
	pageBytes   = 4096
	sumBytes    = 8   // reserved at the end of each page
	headerBytes = 100 // at the start of the first page
)

type (
	openFunc = func(tls *libc.TLS, vfs, name, file uintptr, flags int32, flagsOut uintptr) int32
	ioFunc   = func(tls *libc.TLS, file, buffer uintptr, size int32, offset int64) int32
)

// checkedFile lies in SQLite's memory, just after the system VFS's own state for a database file.
type checkedFile struct {
	methods                 sqlite3.Tsqlite3_io_methods
	systemRead, systemWrite uintptr
}

// systemVFS is the address of the VFS that is wrapped. It is set once, by registerVFS.
var systemVFS uintptr

var registerVFS = sync.OnceValue(func() error {
	name, err := libc.CString(vfsName)
	if err != nil {
		return err
	}
	tls := libc.NewTLS()
	defer tls.Close()
	systemVFS = sqlite3.Xsqlite3_vfs_find(tls, 0)
	address := sqlite3.Xsqlite3_malloc(tls, int32(unsafe.Sizeof(sqlite3.Tsqlite3_vfs{})))
	vfs := at[sqlite3.Tsqlite3_vfs](address)
	*vfs = *at[sqlite3.Tsqlite3_vfs](systemVFS)
	vfs.FzName = name
	vfs.FszOsFile += int32(unsafe.Sizeof(checkedFile{}))
	vfs.FxOpen = cast[uintptr, openFunc](openFile)
	sqlite3.Xsqlite3_vfs_register(tls, address, 0) // if it fails, opening says that there is no such VFS
	return nil
})

// cast reads one machine word as another type.
func cast[To, From any](word From) To { return *(*To)(unsafe.Pointer(&word)) }

// at returns the value at an address in SQLite's memory.
func at[T any](address uintptr) *T { return cast[*T](address) }

func checkedAfter(file uintptr) uintptr {
	return file + uintptr(at[sqlite3.Tsqlite3_vfs](systemVFS).FszOsFile)
}

func openFile(tls *libc.TLS, _, name, file uintptr, flags int32, flagsOut uintptr) int32 {
	systemOpen := cast[openFunc](at[sqlite3.Tsqlite3_vfs](systemVFS).FxOpen)
	code := systemOpen(tls, systemVFS, name, file, flags, flagsOut)
	if code != sqlite3.SQLITE_OK || flags&sqlite3.SQLITE_OPEN_MAIN_DB == 0 {
		return code
	}
	opened := at[sqlite3.Tsqlite3_file](file)
	system := *at[sqlite3.Tsqlite3_io_methods](opened.FpMethods)
	checked := at[checkedFile](checkedAfter(file))
	*checked = checkedFile{methods: system, systemRead: system.FxRead, systemWrite: system.FxWrite}
	checked.methods.FiVersion = 1 // later versions can map the file, and so read around the check
	checked.methods.FxRead = cast[uintptr, ioFunc](readPage)
	checked.methods.FxWrite = cast[uintptr, ioFunc](writePage)
	opened.FpMethods = checkedAfter(file)
	return code
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// pageSum covers the page's place too, so that a page in the wrong place is refused.
func pageSum(page *[pageBytes]byte, offset int64) uint64 {
	return uint64(offset/pageBytes+1)<<32 | uint64(crc32.Checksum(page[:pageBytes-sumBytes], castagnoli))
}

func writePage(tls *libc.TLS, file, buffer uintptr, size int32, offset int64) int32 {
	if size != pageBytes || offset%pageBytes != 0 {
		return sqlite3.SQLITE_IOERR_WRITE
	}
	page := at[[pageBytes]byte](buffer)
	binary.LittleEndian.PutUint64(page[pageBytes-sumBytes:], pageSum(page, offset))
	return cast[ioFunc](at[checkedFile](checkedAfter(file)).systemWrite)(tls, file, buffer, size, offset)
}

func readPage(tls *libc.TLS, file, buffer uintptr, size int32, offset int64) int32 {
	systemRead := cast[ioFunc](at[checkedFile](checkedAfter(file)).systemRead)
	within := offset % pageBytes
	switch {
	case offset == 0 && size == headerBytes:
		// On opening, SQLite looks here for the size of a page and of its reserved
		// end. Answering for a new file too is what makes it reserve the room.
		header := at[[headerBytes]byte](buffer)
		clear(header[:])
		binary.BigEndian.PutUint16(header[16:], pageBytes)
		header[20] = sumBytes
		return sqlite3.SQLITE_OK
	case offset+int64(size) <= headerBytes: // the change counter, which says only whether to read pages again
		return systemRead(tls, file, buffer, size, offset)
	case within+int64(size) > pageBytes:
		return sqlite3.SQLITE_CORRUPT
	}
	scratch := tls.Alloc(pageBytes) // SQLite may ask for only part of a page
	defer tls.Free(pageBytes)
	code := systemRead(tls, file, scratch, pageBytes, offset-within)
	if code != sqlite3.SQLITE_OK && code != sqlite3.SQLITE_IOERR_SHORT_READ {
		return code
	}
	page := at[[pageBytes]byte](scratch)
	if binary.LittleEndian.Uint64(page[pageBytes-sumBytes:]) != pageSum(page, offset) {
		return sqlite3.SQLITE_CORRUPT
	}
	copy(unsafe.Slice(at[byte](buffer), size), page[within:])
	return sqlite3.SQLITE_OK
}
