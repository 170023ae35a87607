package viewer

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

//go:embed page
var pageFiles embed.FS

// joined returns the files that match a pattern as one text. The scripts are
// modules that import each other by name, one import a line; joined, they are
// one module, so those lines go, and no two may declare the same name.
func joined(pattern string) string {
	var b strings.Builder
	names, _ := fs.Glob(pageFiles, pattern)
	for _, name := range names {
		data, _ := pageFiles.ReadFile(name) // it is embedded
		for line := range strings.Lines(string(data)) {
			if !strings.HasPrefix(line, "import ") {
				// A browser hashes the text after it has turned CRLF into LF.
				b.WriteString(strings.TrimRight(line, "\r\n") + "\n")
			}
		}
	}
	return b.String()
}

// writePage writes the page with its data, or with none the page that asks a server.
func writePage(w io.Writer, data *pieces) error {
	style, script := joined("page/*.css"), joined("page/*.js")+"start();\n"
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	connect, packed := "'self'", ""
	if data != nil {
		connect, packed = "'none'", data.html.String()
	}
	policy := fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; connect-src %s; img-src data:; "+
		"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'", hash(script), hash(style), connect)
	_, err := strings.NewReplacer(
		"{{policy}}", policy,
		"<!--style-->", "<style>"+style+"</style>",
		"<!--script-->", packed+`<script type="module">`+script+"</script>",
	).WriteString(w, joined("page/index.html"))
	return err
}
