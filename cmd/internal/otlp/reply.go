package otlp

import (
	"encoding/binary"
	"net/http"
	"strconv"

	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
)

const (
	jsonType     = "application/json"
	protobufType = "application/x-protobuf"
	maxMessage   = 1000
)

// reply answers in the encoding of the request. The two messages are written
// by hand, since the packages that have them bring in gRPC.
type reply struct {
	http.ResponseWriter
	json bool
}

// accept writes an export response. If some of the request was refused, that is a partial success, under the given key.
func (r reply) accept(key string, refused int, why error) {
	if refused == 0 {
		r.write(http.StatusOK, []byte("{}"), nil)
		return
	}
	message := plain.Clip(why.Error(), maxMessage)
	partial := rawjson.Object{}.Text(key, strconv.Itoa(refused)).Text("errorMessage", message)
	count := binary.AppendUvarint([]byte{1 << 3}, uint64(refused))
	r.write(http.StatusOK, rawjson.Object{}.Raw("partialSuccess", partial), field(1, append(count, field(2, []byte(message))...)))
}

// refuse writes a google.rpc.Status.
func (r reply) refuse(status int, message string) {
	message = plain.Clip(plain.EscapeLines(message), maxMessage)
	if status == http.StatusServiceUnavailable {
		r.Header().Set("Retry-After", "1")
	}
	r.write(status, rawjson.Object{}.Text("message", message), field(2, []byte(message)))
}

// field is a protobuf field that has a length.
func field(number byte, content []byte) []byte {
	return append(binary.AppendUvarint([]byte{number<<3 | 2}, uint64(len(content))), content...)
}

func (r reply) write(status int, asJSON, asProtobuf []byte) {
	media, body := protobufType, asProtobuf
	if r.json {
		media, body = jsonType, asJSON
	}
	r.Header().Set("Content-Type", media)
	r.WriteHeader(status)
	_, _ = r.Write(body) // fails only if the sender has gone
}
